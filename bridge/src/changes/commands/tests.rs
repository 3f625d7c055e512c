use std::fs;

use super::{Effects, How};

/// Each write as `how path`, with `?` if it is not sure. The folder has `a.py`, `b.py` and `sub/`.
fn writes(line: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    fs::create_dir(root.join("sub")).unwrap();
    for name in ["a.py", "b.py"] {
        fs::write(root.join(name), "").unwrap();
    }

    let mut found = Vec::new();
    for write in Effects::of(line, &root, &root.join("home")).writes {
        let how = match write.how {
            How::Literal { appends: false } => "text",
            How::Literal { appends: true } => "text+",
            How::Output { appends: false } => "output",
            How::Output { appends: true } => "output+",
            How::Script => "script",
            How::Format => "format",
            How::CopyFrom(_) => "copy",
            How::MoveFrom(_) => "move",
            How::Remove => "remove",
            How::Mode => "mode",
        };
        let Ok(path) = write.path.strip_prefix(&root) else { continue };
        found.push(format!("{how} {}{}", path.display(), if write.is_sure { "" } else { "?" }));
    }
    found.join(", ")
}

#[track_caller]
fn assert_all(cases: &[(&str, &str)]) {
    let found: Vec<_> = cases.iter().map(|(line, _)| (*line, writes(line))).collect();
    let wrong: Vec<_> = found.iter().zip(cases).filter(|(found, case)| found.1 != case.1).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn naming_a_file_is_not_writing_it() {
    let lines = [
        "pytest a.py",
        "cat a.py | grep '>' 2>&1",
        "sed -n 1,5p a.py",
        "echo 'x > a.py'",
        "black --check a.py",
        "black . sub",
        "eslint a.py; prettier a.py; ruff check a.py; gofmt -l a.py; clang-format a.py",
        "grep format a.py",
        "pytest test_format.py a.py",
        "python3 test_format.py a.py",
        "python3 a.py b.py",
        "python3 -c \"print(open('a.py').read())\"",
        "git rm --cached a.py",
        "cd \"$OTHER\" && rm a.py",
        "cat <<EOF\nrm a.py\nEOF",
        "f() { rm a.py; }",
        "rm a.py 'unclosed",
    ];
    assert_all(&lines.map(|line| (line, "")));
}

#[test]
fn redirections_write() {
    assert_all(&[
        ("echo hi > a.py", "text a.py"),
        ("printf 'x\\n' >>\"new file\"", "text+ new file"),
        ("echo $RANDOM > a.py", "output a.py"),
        ("make 2> log", "output log"),
        ("cat > a.py <<'EOF'\n$x\nEOF", "text a.py"),
        ("cat <<EOF >> a.py\n$x\nEOF", "output+ a.py"),
        ("cat <<EOF | tee a.py\nx\nEOF", "output a.py"),
        ("cat > a.py <<EOF && rm b.py\nx\nEOF", "text a.py, remove b.py"),
        ("{ echo a; echo b; } > a.py", "output a.py"),
        ("echo x > ~/notes", "text home/notes"),
    ]);
}

#[test]
fn programs_write_the_files_that_they_are_given() {
    assert_all(&[
        ("sed -i 's/a/b/' a.py b.py", "text a.py, text b.py"),
        ("sed -i '' -e 1d -e \"s/a b/c/\" a.py", "text a.py"),
        ("LC_ALL=C timeout 5 sed -Ei.bak \"s/a/$X/\" a.py", "output a.py, output a.py.bak"),
        ("perl -0pi -e 's/a/b/' a.py", "script a.py"),
        ("mv a.py sub", "remove a.py, move sub/a.py"),
        ("mkdir new && git mv a.py new", "remove a.py, move new/a.py"),
        ("cp -r sub other; rm -rf -- sub", "copy other, remove sub"),
        ("ls | tee -a a.py", "output+ a.py"),
        ("chmod +x a.py; chmod -x b.py", "mode a.py, mode b.py"),
        ("npx prettier --write a.py", "format a.py?"),
        ("python3 -m black -q a.py; ./tools/fmt b.py", "format a.py?, format b.py?"),
        ("ruff format a.py; cargo fmt -- b.py", "format a.py?, format b.py?"),
        ("python3 tools/format.py a.py; eslint --fix b.py", "format a.py?, format b.py?"),
        ("git apply <<'E'\n--- a/a.py\n+++ b/a.py\nE", "text a.py?"),
        ("apply_patch <<'E'\n*** Begin Patch\n*** Add File: c\n+x\n*** End Patch\nE", "text c"),
    ]);
}

#[test]
fn the_shells_own_steps_are_followed() {
    assert_all(&[
        ("cd sub && echo x > a.py", "text sub/a.py"),
        ("(cd sub; rm x); rm y", "remove sub/x, remove y"),
        ("sed -i 1d *.py", "text a.py, text b.py"),
        ("for f in a b; do sed -i 1d \"$f.py\"; done", "text a.py, text b.py"),
        ("F=a.py; bash -lc \"rm $F\"", "remove a.py"),
        ("sed -i 1d a.py && pytest && rm b.py", "text a.py, remove b.py?"),
        ("test -f a.py || echo x > a.py", "text a.py?"),
        ("if true; then rm a.py; fi", "remove a.py?"),
    ]);
}

#[test]
fn an_inline_script_writes_only_what_it_opens_for_writing() {
    assert_all(&[
        ("python3 - <<'E'\ns = open('a.py').read()\nopen('b.py', 'w').write(s)\nE", "script b.py"),
        ("python3 <<'E'\np = Path(\"a.py\")\np.write_text(p.read_text())\nE", "script a.py"),
        ("python -c \"for f in ['a.py', 'c']: open(f, mode='a')\"", "script a.py, script c"),
        ("python3 - <<'E'\nassert x\nPath('a.py').write_text('b.py')\nE", "script a.py?"),
        ("python3 - <<'E'\ndef put(p): open(p, 'w')\nput('a.py')\nE", "script a.py?"),
        ("node -e \"require('fs').writeFileSync('c', 'x')\"", "script c"),
    ]);
}

#[test]
fn git_and_background_processes_are_noticed() {
    let effects = |line| Effects::of(line, "/".as_ref(), "/".as_ref());
    assert!(effects("git -c a=b stash -u && make").moves_git);
    assert!(!effects("git status && git commit -m checkout").moves_git);
    assert!(effects("server & sleep 1").is_background);
    assert!(!effects("one & two & wait").is_background);
}
