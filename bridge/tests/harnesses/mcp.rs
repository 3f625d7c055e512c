//! The MCP server.

use serde_json::{Value, json};
use testkit::output::ndjson;

use crate::kit::{BRIDGE, User, repository, succeeded, text};

fn call(id: u32, tool: &str, arguments: Value) -> String {
    let params = json!({"name": tool, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string()
}

#[test]
fn bad_messages_are_answered_and_the_server_goes_on() {
    let future_version =
        json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}});
    let lines = [
        "{not JSON".to_owned(),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string(),
        json!({"jsonrpc": "2.0", "id": "x", "method": "resources/list"}).to_string(),
        call(1, "cancel", json!({"id": "a"})),
        call(2, "update_task", json!({"id": "a"})),
        call(3, "ask", json!({"question": "Go?"})),
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 3}})
            .to_string(),
        call(4, "update_task", json!({"id": 7, "status": "running", "summary": "Reading"})),
        call(5, "list_tasks", json!({})),
        json!({"id": 6, "method": "tools/list", "params": future_version}).to_string(),
    ];
    let user = User::new();
    let said = succeeded(&user.feed(&["mcp"], &lines.join("\r\n")));
    let replies = ndjson(&said);
    assert_eq!(
        replies.iter().filter_map(|reply| reply["error"]["code"].as_i64()).collect::<Vec<_>>(),
        [-32700, -32601, -32602, -32022]
    );
    assert_eq!(
        replies[3]["result"]["content"],
        json!([{"type": "text", "text": "`status` is missing"}])
    );
    assert_eq!(replies[3]["result"]["isError"], true);
    let tasks = replies[5]["result"]["structuredContent"]["tasks"].as_array().unwrap();
    assert!(
        tasks.iter().any(|task| task["id"] == "7" && task["summary"] == "Reading"),
        "{tasks:?}"
    );
    assert_eq!(user.agent("Question")["status"], "cancelled");
    assert_eq!(user.agent("7")["status"], "lost");
}

#[test]
#[ignore = "needs Node and the MCP SDK"]
fn the_official_client_reports_and_a_parent_sees_its_childs_tasks() {
    let user = User::with_programs();
    let packages = testkit::sandbox::require("claude").parent().unwrap().join("..");
    let client = repository("bridge/tests/harnesses/mcp-client.mjs");
    let said = user.ok(&[
        "run",
        "--name",
        "parent",
        "--",
        "node",
        client.to_str().unwrap(),
        packages.to_str().unwrap(),
        BRIDGE,
    ]);
    let seen: Value = serde_json::from_str(&said).unwrap();
    assert_eq!(seen["tools"], json!(["update_task", "list_tasks", "ask"]));
    assert_eq!(seen["stateless"]["tools"], seen["tools"]);
    assert!(seen["stateless"]["called"]["structuredContent"]["tasks"].is_array(), "{seen}");
    assert_eq!(seen["asked"], json!({"answer": "timeout"}));
    let tasks = seen["listed"]["tasks"].as_array().unwrap();
    let rows: Vec<_> = tasks
        .iter()
        .map(|task| [text(&task["name"]), text(&task["status"]), text(&task["summary"])])
        .collect();
    assert_eq!(rows[1], ["lint", "running", "Reading routes.rs"]);
    assert_eq!(rows[0][0], "child");
    assert_eq!(tasks[1]["parent"], tasks[0]["id"]);
}
