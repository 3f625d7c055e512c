use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use subagents_core::event::Untouched;

use super::{Conflict, Hand, Lead, NextVersion, Weave};

const A: Hand = Hand::Agent(1);
const B: Hand = Hand::Agent(2);

fn version(text: &str) -> NextVersion<'_> {
    NextVersion::new(text.into(), text)
}

fn weave(first: &str, steps: &[(Hand, &str)]) -> Weave {
    let mut weave = Weave::new(first.into(), first);
    for (hand, text) in steps {
        weave.apply(*hand, version(text));
        assert_eq!(weave.render(|line| weave.is_live(line)), text.as_bytes());
    }
    weave
}

fn text(weave: &Weave) -> &str {
    str::from_utf8(weave.text()).unwrap()
}

/// The file without one step. Its redo must give the file back.
#[track_caller]
fn undone(weave: &Weave, step: usize) -> String {
    let without = weave.without(|other| other == step).unwrap();
    assert_eq!(
        text(&without.with_restored(|other| other == step, &super::SingleHunks::new()).unwrap()),
        text(weave)
    );
    text(&without).to_owned()
}

/// Each line's step as a digit, or `-`.
fn blame(weave: &Weave) -> String {
    let writers = weave.writers().into_iter();
    writers.map(|step| step.map_or("-".to_owned(), |step| step.to_string())).collect()
}

fn net(weave: &Weave, steps: &[usize]) -> Vec<[String; 2]> {
    let parts = weave.net(|step| steps.contains(&step), |_| false).into_iter();
    parts.map(|(old, new)| [old, new].map(|text| String::from_utf8(text).unwrap())).collect()
}

#[test]
fn a_removed_decorator_comes_back_on_its_own_function() {
    for route in ["", "@route\n"] {
        let admin = format!("{route}def admin():\n    return page()\n");
        let guarded = admin.replace("def", "@login_required\ndef");
        let about = format!("{route}def about():\n    return page()\n\n");
        let weave = weave(&guarded, &[(A, &admin), (Hand::Person, &format!("{about}{admin}"))]);
        assert_eq!(undone(&weave, 0), format!("{about}{guarded}"));
    }
}

#[test]
fn a_removed_last_statement_comes_back_in_its_own_function() {
    let added = "def a():\n    one()\ndef b():\n    two()\n";
    let weave =
        weave("def a():\n    one()\n    end()\n", &[(A, "def a():\n    one()\n"), (B, added)]);
    assert_eq!(undone(&weave, 0), "def a():\n    one()\n    end()\ndef b():\n    two()\n");
}

#[test]
fn a_function_between_a_deleted_one_and_a_like_new_one_keeps_its_writer() {
    let function = |name: &str| format!("@route\ndef {name}():\n    check()\n    return 1\n\n");
    let before = function("a") + &function("b");
    let weave = weave(&before, &[(A, &(function("b") + &function("c")))]);
    assert_eq!(blame(&weave), "-----00000");
}

#[test]
fn an_edits_own_place_decides_among_equal_lines() {
    let mut weave = weave("x\nx\nx\n", &[]);
    let untouched = Some(Untouched { head: 2, tail: 4 });
    weave.apply(A, NextVersion { untouched, ..version("x\nx\nx\nx\n") });
    assert_eq!(blame(&weave), "-0--");
}

#[test]
fn neighbouring_lines_are_undone_apart_and_the_same_line_is_a_conflict() {
    let weave = weave("1\n2\n", &[(A, "a\n2\n"), (B, "a\nb\n"), (B, "c\nb\n")]);
    assert_eq!(undone(&weave, 1), "c\n2\n");
    let conflict = weave.without(|step| step == 0).err();
    assert_eq!(conflict, Some(Conflict { lines: [0].into(), steps: [2].into() }));
}

#[test]
fn a_line_keeps_its_writer_through_a_formatter() {
    let first = "x = 1\ndef f():\n    pass\n";
    let edited = "x = 1\ny = g('a', b)\ndef f():\n    pass\n";
    let formatted = "x = 1\ny = g(\n    \"a\",\n    b,\n)\n\n\ndef f():\n    pass\n";
    let weave = weave(first, &[(A, edited), (Hand::Maybe, formatted)]);
    assert_eq!(blame(&weave), "-000011--");
    assert_eq!(undone(&weave, 0), first);
    assert_eq!(net(&weave, &[0]), [[first, formatted]]);
    assert!(weave.net(|step| step == 1, |step| step == 0).is_empty());
}

#[test]
fn a_line_that_a_formatter_joined_with_others_is_taken_out_of_them() {
    let first = "f(\n    a,\n    b,\n)\n";
    for (edited, joined) in
        [("f(\n    a,\n    b,\n    c,\n)\n", "f(a, b, c)\n"), ("f(\n    b,\n)\n", "f(b)\n")]
    {
        assert_eq!(undone(&weave(first, &[(A, edited), (Hand::Maybe, joined)]), 0), first);
    }
}

#[test]
fn new_brackets_in_a_line_are_no_formatting() {
    let weave = weave("", &[(A, "x = a + b * c\n"), (Hand::Person, "x = (a + b) * c\n")]);
    assert_eq!(blame(&weave), "1");
}

#[test]
fn a_moved_block_keeps_its_writer_and_each_can_be_undone() {
    let rest = "one\ntwo\nthree\n";
    let weave = weave(
        rest,
        &[(A, &format!("def a():\n  pass\n{rest}")), (B, &format!("{rest}def a():\n  pass\n"))],
    );
    assert_eq!(blame(&weave), "---00");
    assert_eq!(undone(&weave, 0), rest);
    assert_eq!(undone(&weave, 1), format!("def a():\n  pass\n{rest}"));
}

#[test]
fn lines_keep_their_writers_through_a_stash_with_an_edit_before_its_pop() {
    for git in [Hand::Git, Hand::Unknown] {
        let first = "1\n2\n3\n4\n5\n6\n7\n";
        let mut weave = weave(first, &[(A, "a\n2\n4\n5\n6\n7\n"), (git, first)]);
        assert_eq!(text(&weave.without(|step| step == 0).unwrap()), first);

        weave.apply(B, version("1\n2\n3\n4\n5\n6\nb\n"));
        weave.apply(git, version("a\n2\n4\n5\n6\nb\n"));
        assert_eq!(blame(&weave), "0----2");
        assert_eq!(undone(&weave, 0), "1\n2\n3\n4\n5\n6\nb\n");
        assert_eq!(weave.steps_since(version(first)), [Some(0), Some(2)].into());
    }
}

#[test]
fn a_removal_inside_a_function_that_is_gone_leaves_no_orphan() {
    let weave = weave("top\nf\n1\n2\nend\n", &[(A, "top\nf\n2\nend\n"), (Hand::Person, "top\n")]);
    assert_eq!(text(&weave.without(|step| step == 0).unwrap()), "top\n");
}

#[test]
fn a_last_line_with_no_end_is_never_joined_to_the_next() {
    let weave = weave("a", &[(A, "a\nb\n"), (B, "a\nb\nc\n")]);
    assert_eq!(text(&weave.without(|step| step == 0).unwrap()), "a\nc\n");
}

#[test]
fn a_diff_has_others_lines_only_where_it_builds_on_them() {
    let steps =
        [(A, "a\n2\n3\n"), (B, "a\nb\nc\n"), (A, "a\nb\nd\n"), (B, "e\nb\nd\n"), (A, "f\nb\nd\n")];
    let weave = weave("1\n2\n3\n", &steps);
    assert_eq!(net(&weave, &[0]), [["1\n2\n3\n", "a\n2\n3\n"]]);
    assert_eq!(net(&weave, &[0, 2]), [["1\nb\nc\n", "a\nb\nd\n"]]);
    assert_eq!(net(&weave, &[0, 4]), [["1\n2\n3\n", "a\n2\n3\n"], ["e\nb\nd\n", "f\nb\nd\n"]]);
}

#[test]
fn a_commit_leaves_only_the_later_steps_uncommitted() {
    let weave = weave("1\n2\n3\n", &[(A, "a\n2\n3\n"), (B, "a\n2\n")]);
    assert_eq!(weave.steps_since(version("a\n2\n3\n")), BTreeSet::from([Some(1)]));
    assert_eq!(weave.steps_since(version("a\r\n2\r\n")), BTreeSet::new());
    for (step, is_committed) in [(0, true), (1, false)] {
        let without = weave.without(|other| other == step).unwrap();
        assert_eq!(weave.has_committed_part(&without, version("a\n2\n3\n")), is_committed);
    }
}

fn any_steps() -> impl Strategy<Value = Vec<(Hand, String)>> {
    let hands = vec![A, B, Hand::Maybe, Hand::Person, Hand::Git, Hand::Unknown];
    let lines = vec!["a\n", "b\n", "  a\n", "\n", "f(\n", ")\n", "f(a)\n", "c", "d\r\n", "\0"];
    let text =
        prop::collection::vec(prop::sample::select(lines), 0..9).prop_map(|lines| lines.concat());
    prop::collection::vec((prop::sample::select(hands), text), 1..8)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(26), failure_persistence: None, ..ProptestConfig::default()
    })]

    /// `weave` itself checks that the live lines spell each version.
    #[test]
    fn any_texts_make_a_weave_whose_undos_can_be_redone(steps in any_steps()) {
        let steps: Vec<_> = steps.iter().map(|(hand, text)| (*hand, text.as_str())).collect();
        let weave = weave("a\nb\n", &steps);
        for step in (0..steps.len()).filter(|step| matches!(steps[*step].0, Hand::Agent(_))) {
            weave.net(|other| other == step, |_| false);
            if let Ok(without) = weave.without(|other| other == step)
                && let Ok(redone) = without.with_restored(|other| other == step, &super::SingleHunks::new())
            {
                let lines = |weave: &Weave| weave.writers().len();
                prop_assert!(text(&redone) == text(&weave) || lines(&redone) != lines(&without));
            }
        }
    }

    #[test]
    fn undoing_every_agent_gives_the_first_text(steps in any_steps()) {
        let agent = |hand: &Hand| if matches!(hand, Hand::Person | Hand::Git) { B } else { A };
        let steps: Vec<_> = steps.iter().map(|(hand, text)| (agent(hand), text.as_str())).collect();
        let weave = weave("a\nb\n", &steps);
        let without = weave.without(|step| step < steps.len()).unwrap();
        prop_assert_eq!(text(&without), "a\nb\n");
        let redone = without.with_restored(|step| step < steps.len(), &super::SingleHunks::new()).unwrap();
        prop_assert_eq!(text(&redone), text(&weave));
    }
}

fn function(name: &str) -> String {
    format!("def {name}():\n    check()\n    load()\n    return page()\n\n")
}

#[test]
fn a_line_that_is_replaced_is_not_the_like_line_of_a_new_function() {
    let next = function("about") + &function("admin").replace("check", "verify");
    let weave = weave("", &[(A, &function("admin")), (Hand::Person, &next)]);
    assert_eq!(blame(&weave), "1111101000");
}

#[test]
fn after_unseen_writes_a_like_block_with_another_name_is_not_the_agents() {
    let with = |name: &str| function(name) + &function("last");
    for (lead, expected) in [(Lead::OneWrite, "10000-----"), (Lead::SeveralWrites, "11111-----")] {
        let mut weave = weave(&function("last"), &[(A, &with("own"))]);
        weave.apply(Hand::Person, NextVersion { lead, ..version(&with("other")) });
        assert_eq!(blame(&weave), expected);
    }
}

#[test]
fn after_unseen_writes_a_line_stays_under_its_own_heading() {
    let mut weave = weave("", &[(A, &function("own"))]);
    let next = function("own").replacen('\n', "\n    audit()\n", 1) + &function("other");
    weave.apply(Hand::Person, NextVersion { lead: Lead::SeveralWrites, ..version(&next) });
    assert_eq!(blame(&weave), "01000011111");
}

#[test]
fn formatted_lines_come_back_after_their_file_was_stashed() {
    let own = "def own():\n    load('a')\n    draw('a')\n";
    let formatted = own.replace('\'', "\"");
    let steps = [(A, own), (B, &formatted), (Hand::Git, ""), (Hand::Maybe, &formatted)];
    assert_eq!(undone(&weave("", &steps), 1), own);
}

#[test]
fn an_agent_that_took_its_own_edit_back_has_nothing_to_undo() {
    for changed in ["1\nbroken\n3\n", "1\n3\n", ""] {
        let weave = weave("1\n2\n3\n", &[(A, changed), (A, "1\n2\n3\n")]);
        assert_eq!(text(&weave.without(|step| step < 2).unwrap()), "1\n2\n3\n");
        assert_eq!(undone(&weave, 1), changed);
    }
}

#[test]
fn a_line_that_a_person_has_changed_back_is_no_conflict() {
    let weave = weave("1\n2\n3\n", &[(A, "a\n2\nc\n"), (Hand::Person, "1\n2\nc\n")]);
    assert_eq!(undone(&weave, 0), "1\n2\n3\n");
}

#[test]
fn a_file_that_an_agent_deletes_and_writes_anew_keeps_its_other_writers() {
    let mut weave = weave("1\n2\n", &[(B, "1\n2\nb\n"), (A, "")]);
    weave.apply(A, NextVersion { lead: Lead::OwnDeletion, ..version("1\na\nb\n") });
    assert_eq!(blame(&weave), "-20");
    assert_eq!(net(&weave, &[1, 2]), [["1\n2\nb\n", "1\na\nb\n"]]);
    assert_eq!(text(&weave.without(|step| step > 0).unwrap()), "1\n2\nb\n");
    assert_eq!(undone(&weave, 0), "1\na\n");
}

#[test]
fn a_line_inside_a_block_that_an_agent_indented_is_a_conflict() {
    let wrapped = "def f():\n    if ok:\n        a()\n";
    let weave =
        weave("def f():\n    a()\n", &[(A, wrapped), (B, &format!("{wrapped}        b()\n"))]);
    let conflict = weave.without(|step| step == 0).err();
    assert_eq!(conflict, Some(Conflict { lines: [3].into(), steps: [1].into() }));
}

#[test]
fn an_agent_that_tried_the_committed_text_for_a_while_has_changed_nothing() {
    let weave = weave("1\n2\n", &[(A, "a\n2\n"), (B, "1\n2\n"), (B, "a\n2\n")]);
    assert_eq!(weave.steps_since(version("1\n2\n")), BTreeSet::from([Some(0)]));
    let without = weave.without(|step| step == 0).unwrap();
    assert!(!weave.has_committed_part(&without, version("1\n2\n")));
}

#[test]
fn a_committed_line_that_was_written_again_is_nobodys_change() {
    let weave = weave(
        "1\n2\n3\n",
        &[(A, "a\n2\n3\n"), (B, "1\n2\n3\n4\n"), (Hand::Person, "1\n2\n3\n5\n")],
    );
    assert_eq!(weave.steps_since(version("1\n2\n3\n")), BTreeSet::from([Some(2)]));
}
