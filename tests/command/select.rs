//! `oddroad select`

use oddroad::demo::Condition;

use crate::workspace::Workspace;

#[test]
fn the_budget_goes_to_novel_frames_and_not_to_their_copies() {
    let workspace = Workspace::with_convae();
    workspace.scenes("pool", Condition::Clear, 500..540);
    workspace.scenes("pool/night", Condition::Night, 0..1);
    workspace.scenes("pool/snow", Condition::Snow, 0..1);
    for copy in 1..10 {
        workspace.write(&format!("pool/night/{copy}.png"), workspace.read("pool/night/0.png"));
    }
    let run = workspace.run("select model pool --budget 3").code(0).says("chose 3 of 51");
    assert!(run.stdout.starts_with("path,frame,score,p_value,novel,camera,time,why\n"));
    let count = |kind| run.paths().iter().filter(|path| path.contains(kind)).count();
    assert_eq!([count("night"), count("snow")], [1, 1], "{}", run.stdout);
    assert!(run.rows()[0].novel && run.rows()[1].novel);

    let mut all = workspace.run("select model pool --budget 999").code(0).paths();
    assert!(all[42..].iter().all(|path| path.contains("night")));
    all.sort();
    all.dedup();
    assert_eq!(all.len(), 51);
    workspace.run("select model pool --budget 0").code(2);
    workspace.run("select model pool --budget 1 --out model").code(1).says("will not be replaced");
}
