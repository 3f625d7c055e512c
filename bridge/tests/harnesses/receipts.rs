//! An order to an extension is settled by the extension's receipt, not by being sent.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use testkit::wait;

use crate::kit::User;

/// The test plays the extension.
struct Extension {
    listener: Child,
    orders: Lines<BufReader<ChildStdout>>,
}

impl Extension {
    fn start(user: &User, harness: &str, child: Value) -> Self {
        let mut listen = user.command(&["listen", harness]);
        let mut listener = listen.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let orders = BufReader::new(listener.stdout.take().unwrap()).lines();
        let extension = Self { listener, orders };
        let main = json!({"status": "running"});
        extension.send(json!({"root": "r", "main": main, "agents": [child]}));
        extension
    }

    fn send(&self, line: Value) {
        writeln!(self.listener.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn next_order(&mut self) -> Value {
        serde_json::from_str(&self.orders.next().unwrap().unwrap()).unwrap()
    }

    fn reply(&self, order: &Value, receipt: Value) {
        self.send(json!({"root": "r", "ticket": order["ticket"], "receipt": receipt}));
    }
}

impl Drop for Extension {
    fn drop(&mut self) {
        self.listener.wait().unwrap();
    }
}

fn child() -> Value {
    json!({"id": "c", "name": "Lint", "status": "running"})
}

fn asking() -> Value {
    let mut child = child();
    child["questions"] = json!([{"key": "k", "text": "Allow bash: ls", "answerable": true}]);
    child
}

/// The verb of each action in the journal, in order.
fn verbs(user: &User) -> Vec<String> {
    let verb = |part: &str| part.split('"').next().unwrap().to_owned();
    user.journal().split(r#""verb":""#).skip(1).map(verb).collect()
}

#[test]
#[ignore = "slow"]
fn an_answer_ends_as_the_extension_says() {
    let user = User::new();
    let mut extension = Extension::start(&user, "opencode", asking());
    let id = user.id("Lint", "waiting");
    let key = user.key("edit");
    let mut answer = |receipt: Option<Value>| {
        std::thread::scope(|scope| {
            let said = scope.spawn(|| user.with_key(&key, &["answer", &id, "yes"]));
            let order = extension.next_order();
            if let Some(receipt) = receipt {
                extension.reply(&order, receipt);
            }
            said.join().unwrap()
        })
    };
    let refused = answer(Some(json!({"Refused": "The server is down"})));
    assert!(refused.unwrap_err().contains("The server is down"));
    assert!(answer(None).unwrap_err().contains("not confirmed"));
    assert_eq!(answer(Some(json!("Delivered"))).unwrap(), "Allowed: bash: ls");
    assert_eq!(verbs(&user), ["refused", "allow"]);
}

#[test]
fn a_message_is_delivered_or_refused_once_and_expires_with_its_extension() {
    let user = User::new();
    let mut extension = Extension::start(&user, "pi", child());
    let id = user.id("Lint", "running");
    let orders = ["First", "Second", "Third"].map(|text| {
        user.act(&["steer", &id, text]);
        extension.next_order()
    });
    assert_eq!(verbs(&user), ["steer"; 3]);
    extension.reply(&orders[1], json!({"Refused": "It is busy"}));
    extension.reply(&orders[1], json!("Delivered"));
    extension.reply(&orders[0], json!("Delivered"));
    drop(extension);
    assert_eq!(verbs(&user)[3..], ["refused", "delivered", "expired"]);
    assert!(user.ok(&["logs", &id]).contains("It is busy"));
}

#[test]
fn a_child_that_takes_no_orders_is_offered_none() {
    let user = User::new();
    let mut child = child();
    child["watch_only"] = true.into();
    let _pi = Extension::start(&user, "pi", child);
    wait::that("its main agent to take orders", || {
        user.agents().first().is_some_and(|main| main["can"] == json!(["steer"]))
    });
    assert_eq!(user.agent("Lint")["can"], json!([]));
}
