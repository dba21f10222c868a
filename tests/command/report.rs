//! `--report`

use oddroad::demo::Condition;

use crate::workspace::Workspace;

/// Windows has no such names.
const HOSTILE: &str =
    if cfg!(windows) { "a&amp;b'" } else { "<img src=x onerror=document.title=1>\"&amp;" };

fn evaluated() -> Workspace {
    let workspace = Workspace::with_convae();
    workspace.scenes("known", Condition::Clear, 0..300);
    workspace.scenes("normal", Condition::Clear, 500..520);
    workspace.scenes("normal", Condition::Snow, 520..521);
    workspace.scenes(&format!("novel/{HOSTILE}"), Condition::Night, 0..5);
    workspace.scenes("novel/none", Condition::Clear, 600..603);
    workspace.write("novel/none/empty.png", "");
    workspace.run("eval model --normal normal --novel novel --report page.html").code(3);
    workspace
}

#[test]
fn an_evaluations_page_has_each_part_and_needs_no_other_file() {
    let page = evaluated().text("page.html");
    let parts = [
        "<h1>The model ",
        "It misses most frames of: none.",
        "1 of the inputs could not be read",
        "Mean colour",
        "confusion matrix",
        ">threshold<",
        "ROC curve",
        "Precision and recall",
        "principal components",
        "The most novel frames",
        "its heat map",
        "as reconstructed",
        "Misses",
        "False alarms",
    ];
    parts.iter().fold(0, |from, part| from + page[from..].find(part).expect(part));
    assert!(!page.contains(HOSTILE) && !page.contains("moved or changed"));
    assert!(page.split(" src=\"").skip(1).all(|it| it.starts_with("data:image/jpeg;base64,")));
    assert!(!page.contains("href"));
}

#[test]
fn a_videos_page_has_a_timeline_and_never_shows_a_known_frame_that_has_changed() {
    let workspace = Workspace::with_convae();
    workspace.drive();
    workspace.scenes("known", Condition::Snow, 0..300);
    workspace.run("score model drive.mkv --report page.html").code(0);
    let page = workspace.text("page.html");
    assert!(page.contains("of 30 frames are novel") && page.contains("more than chance explains"));
    assert!(page.contains("<h2>Timeline") && page.matches("moved or changed").count() == 3);

    workspace.run("score model drive/1000.png --report page.html").code(0);
    assert!(workspace.text("page.html").contains("0 of 1 frames are novel"));
    workspace.run("score model drive.mkv --report drive.mkv").code(1).says("one of the inputs");
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_pointing_at_a_dot_shows_its_frame_and_names_stay_text() {
    let workspace = evaluated();
    let probe = r##"<script>onload = async () => {
        const tip = document.getElementById("pointed"), found = { hidden: tip.hidden, shown: [] };
        for (const dot of document.querySelectorAll("[data-frame]")) {
            dot.dispatchEvent(new PointerEvent("pointerover", { bubbles: true }));
            found.shown.push(!tip.hidden && tip.querySelector("img") && tip.textContent);
        }
        found.broken = [...document.querySelectorAll("article img")].filter(it => !it.naturalWidth).length;
        found.overflows = document.documentElement.scrollWidth > innerWidth;
        found.kind = document.querySelector("#kinds tr + tr th").textContent.trim();
        found.title = document.title;
        document.body.textContent = "FOUND" + btoa(JSON.stringify(found).replaceAll("·", ""));
    }</script>"##;
    workspace.write("probed.html", workspace.text("page.html") + probe);
    let mut browser = std::process::Command::new("chromium");
    // The page is our own, and Chromium's sandbox refuses to start as root.
    browser.args(
        "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
            .split(' '),
    );
    browser.arg(format!("--user-data-dir={}", workspace.path("profile").display()));
    let page =
        String::from_utf8(browser.arg(workspace.path("probed.html")).output().unwrap().stdout)
            .unwrap();
    let found = page.split_once("<body>FOUND").expect(&page).1.split('<').next().unwrap();
    let found = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, found.trim()).unwrap();
    let found: serde_json::Value = serde_json::from_slice(&found).unwrap();

    let shown: Vec<_> =
        found["shown"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    assert_eq!((shown.len(), shown.iter().filter(|it| it.contains(HOSTILE)).count()), (29, 5));
    assert_eq!(
        (&found["hidden"], &found["broken"], &found["overflows"]),
        (&true.into(), &0.into(), &false.into())
    );
    assert_eq!(found["kind"], HOSTILE);
    assert!(found["title"].as_str().unwrap().starts_with("oddroad: The model"));
}
