//! What the command never loses and never gives away.

use oddroad::demo::Condition;

use crate::workspace::{TINY, Workspace};

#[test]
fn an_output_replaces_only_its_own_kind() {
    let workspace = Workspace::with_convae();
    workspace.scenes("known", Condition::Clear, 0..40);
    workspace.write("labels.json", r#"[{"name": "0.png", "attributes": {"wet": true}}, {"name": "1.png", "attributes": {"wet": false}}]"#);
    let train = format!("train known {TINY} --epochs 1 --device cpu --out");
    let commands = [
        &train,
        "score model known --out",
        "score model known --report",
        "score model known --features",
    ];
    for (index, command) in commands.iter().enumerate() {
        workspace.write(&format!("{index}"), "");
        for _ in 0..2 {
            workspace.run(&format!("{command} {index}")).code(0);
        }
    }
    workspace.write("annotated.csv", workspace.text("1").replacen('\n', ",verdict\n", 1));
    for (index, command) in commands.iter().enumerate() {
        for name in ["labels.json", "annotated.csv", &((index + 1) % 4).to_string()] {
            let before = workspace.read(name);
            workspace.run(&format!("{command} {name}")).code(1).says("will not be replaced");
            assert!(workspace.read(name) == before);
        }
    }
    workspace.write("lists/train.txt", "000001\n000002\n");
    workspace
        .run("split known --labels labels.json --novel wet=true --out lists")
        .code(1)
        .says("not a list");
}

#[test]
fn an_address_shows_only_its_scheme_host_and_port() {
    let workspace = Workspace::with_convae();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for address in [
        format!("http://me:hunter2@{closed}/cam?token=hunter2"),
        format!("rtsp://{closed}/user=me&password=hunter2&x.sdp"),
    ] {
        for (command, code) in
            [("monitor model --record kept", 1), ("score model", 1), ("info model", 2)]
        {
            let run = workspace
                .run(&format!("{command} {address}"))
                .code(code)
                .says(&format!("://{closed}"));
            assert!(!(run.stdout + &run.stderr).contains("hunter2"), "{}", run.stderr);
        }
    }
    assert!(!workspace.text("kept/alarm-0001/scores.jsonl").contains("hunter2"));
}

#[cfg(unix)]
#[test]
fn a_name_cannot_steer_the_terminal() {
    let workspace = Workspace::with_convae();
    workspace.write("new/a\x1b[2J\nerror: b.png", "");
    workspace.write("new/c\x1b[2J.mp4", "<html>");
    let run = workspace.run("score model new").code(3).says(r"a\u{1b}[2J\nerror: b.png");
    assert!(!run.stderr.contains('\x1b'));
}

#[test]
fn a_model_holds_no_folder_above_its_data_and_its_report_still_finds_the_frames() {
    let (private, workspace) = (Workspace::new(), Workspace::new());
    private.scenes("secret/known/monday", Condition::Clear, 0..40);
    private.ffmpeg("-i secret/known/monday/%d.png -vf hflip -c:v png secret/drive.mkv");
    workspace.scenes("new", Condition::Clear, 100..101);
    let data = ["secret/known", "secret/drive.mkv"]
        .map(|it| private.path(it).display().to_string())
        .join(" ");
    workspace
        .run(&format!("train {data} --out model {TINY} --epochs 1 --scorer knn --device cpu"))
        .code(0);
    let model = String::from_utf8_lossy(&workspace.read("model")).replace(r"\\", "/");
    assert!(
        !model.contains("secret")
            && model.contains("\"known/monday/")
            && model.contains("\"drive.mkv\"")
    );

    let finds_them = |variables: &[(&str, &str)], model: &std::path::Path| {
        workspace
            .run_with(variables, &format!("score {} new --report page.html", model.display()))
            .code(0);
        !workspace.text("page.html").contains("moved or changed")
    };
    private.write("secret/models/model", workspace.read("model"));
    let elsewhere = [("ODDROAD_CACHE", "")];
    assert!(finds_them(&[], "model".as_ref()) && !finds_them(&elsewhere, "model".as_ref()));
    assert!(finds_them(&elsewhere, &private.path("secret/models/model")));
}
