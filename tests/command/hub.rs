//! Hugging Face's variables, against small servers. None has the real weights, so each run fails.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use oddroad::demo::Condition;

use crate::workspace::Workspace;

/// Gives each of these answers once, and returns the requests in lower case.
fn server(answers: Vec<String>) -> (String, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let answer = move |answer: String| {
        let stream = listener.accept().unwrap().0;
        let request =
            BufReader::new(&stream).lines().map(Result::unwrap).take_while(|it| !it.is_empty());
        let request = request.collect::<Vec<_>>().join("\n").to_lowercase();
        write!(&stream, "HTTP/1.1 {}", answer.replacen("\r\n", "\r\nConnection: close\r\n", 1))
            .unwrap();
        request
    };
    (address, thread::spawn(move || answers.into_iter().map(answer).collect()))
}

#[test]
fn a_busy_server_and_a_broken_download_are_retried_and_only_the_endpoint_gets_the_token() {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..40);
    let (storage, stored) = server(vec![
        "200 OK\r\nContent-Length: 10\r\n\r\nfour".into(),
        "206 Partial Content\r\nContent-Length: 6\r\n\r\n more.".into(),
    ]);
    let redirect = format!("302 Found\r\nLocation: {storage}/file\r\nContent-Length: 0\r\n\r\n");
    let busy = "429 Too Many Requests\r\nRetry-After: 0\r\nContent-Length: 0\r\n\r\n";
    let (endpoint, asked) = server(vec![busy.into(), redirect.clone(), redirect]);
    let variables = [
        ("HF_HUB_CACHE", "hub"),
        ("HF_HUB_OFFLINE", "0"),
        ("HF_ENDPOINT", &endpoint),
        ("HF_TOKEN", "hunter2"),
        ("NO_PROXY", "*"),
    ];
    let run = workspace
        .run_with(&variables, "train known --out model --method resnet --device cpu")
        .code(1)
        .says("not that file");
    let (asked, stored) = (asked.join().unwrap(), stored.join().unwrap());
    assert!(asked.iter().all(|request| request.contains("authorization: bearer hunter2")));
    assert!(
        stored[1].contains("range: bytes=4-")
            && !(stored.concat() + &run.stderr).contains("hunter2")
    );
}

#[cfg(unix)]
#[test]
fn a_tilde_in_a_variable_is_the_home_folder() {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..40);
    workspace.write("home/hf/token", "hunter2\n");
    let (endpoint, asked) = server(vec!["404 Not Found\r\nContent-Length: 0\r\n\r\n".into()]);
    let home = workspace.path("home").display().to_string();
    let variables = [
        ("HOME", &*home),
        ("HF_HOME", "~/hf"),
        ("HF_HUB_CACHE", ""),
        ("HF_HUB_OFFLINE", "0"),
        ("HF_TOKEN", ""),
        ("HF_ENDPOINT", &endpoint),
        ("NO_PROXY", "*"),
    ];
    workspace
        .run_with(&variables, "train known --out model --method resnet --device cpu")
        .code(1)
        .says("404");
    assert!(asked.join().unwrap()[0].contains("bearer hunter2"));
}
