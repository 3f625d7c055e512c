use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};
use testkit::output::ndjson;
use testkit::sandbox::require;

use crate::rig::Rig;

fn spans(request: &Value) -> &Vec<Value> {
    request["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap()
}

/// Starts a collector that gives these replies in turn, each a status and a body. Returns its URL,
/// and a thread that ends with the head and body of the last request.
fn collector(replies: &[(&'static str, &'static str)]) -> (String, JoinHandle<(String, Value)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let replies = replies.to_vec();
    let thread = thread::spawn(move || {
        let mut last = None;
        for (status, reply) in replies {
            last = Some(serve(&listener, status, reply));
        }
        last.unwrap()
    });
    (url, thread)
}

/// Answers one request, and gives its head and body.
fn serve(listener: &TcpListener, status: &str, reply: &str) -> (String, Value) {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let mut head = String::new();
    while stream.read_line(&mut head).unwrap() > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let body = serde_json::from_reader((&mut stream).take(length.parse().unwrap())).unwrap();

    let length = reply.len();
    write!(
        stream.get_mut(),
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{reply}"
    )
    .unwrap();
    (head, body)
}

#[test]
fn ndjson_has_each_agent_and_then_its_events() {
    let rig = Rig::with_run();
    let lines = ndjson(&rig.run("export explore --status failed"));
    let kinds: Vec<_> = lines.iter().map(|line| &line["type"]).collect();
    assert_eq!(kinds, ["agent", "start", "tool_start", "tool_end", "usage", "end"]);
    assert!(rig.run("export").contains("middleware") && !rig.run("export").contains("hunter2"));
    let bare = rig.run("export --no-content");
    assert!(bare.contains("Explore") && bare.contains("Grep"), "{bare}");
    assert!(
        ["middleware", "refresh_token", "cargo test", "login"]
            .iter()
            .all(|text| !bare.contains(text))
    );
    assert!(
        rig.refusal("export -o missing/out.ndjson").contains("cannot write missing/out.ndjson")
    );
}

#[test]
fn otlp_spans_form_one_trace_and_have_content_only_when_asked() {
    let rig = Rig::with_run();
    rig.run("export main --format otlp -o out.json");
    let text = rig.sandbox.read("project/out.json");
    let request: Value = serde_json::from_str(&text).unwrap();
    let spans = spans(&request);
    let link = |span: &Value| {
        let parent = spans.iter().find(|other| other["spanId"] == span["parentSpanId"]);
        json!([span["name"], parent.map(|parent| &parent["name"]), span["status"]["message"]])
    };
    assert_eq!(
        spans.iter().map(link).collect::<Value>(),
        json!([
            ["invoke_agent pi", null, null],
            ["execute_tool Agent", "invoke_agent pi", null],
            ["invoke_agent Explore", "execute_tool Agent", null],
            ["execute_tool Grep", "invoke_agent Explore", null],
            ["invoke_agent Subagent 1", "invoke_agent Explore", "API error: overloaded"],
            ["execute_tool Bash", "invoke_agent Subagent 1", "the tool failed"],
            ["invoke_agent Review", "invoke_agent pi", "it was gone when its parent's turn ended"],
        ])
    );
    assert!(spans.iter().all(|span| span["traceId"] == spans[0]["traceId"]));
    let input = json!({"key": "gen_ai.usage.input_tokens", "value": {"intValue": "51000"}});
    assert!(spans[2]["attributes"].as_array().unwrap().contains(&input));
    assert!(
        !text.contains("middleware")
            && rig.run("export --format otlp --content").contains("middleware")
    );
}

#[test]
#[ignore = "slow"]
fn an_endpoint_gets_the_spans_and_its_refusals_are_reported() {
    let rig = Rig::with_run();
    let (url, received) =
        collector(&[("503 Later\r\nRetry-After: 0", ""), ("429 Slower", ""), ("200 OK", "{}")]);
    rig.run(&format!("export --endpoint {url} --header X-Team:api"));
    let (head, body) = received.join().unwrap();
    assert!(head.starts_with("POST /v1/traces ") && head.contains("x-team: api"), "{head}");
    assert_eq!(spans(&body).len(), 7);

    let partial = r#"{"partialSuccess": {"rejectedSpans": "2", "errorMessage": "too old"}}"#;
    for (status, reply, told) in [
        ("401 No", "bad key", "401 bad key"),
        ("500 Oops", "not tried again", "500 not"),
        ("200 OK", "<html>", "no OTLP endpoint"),
        ("200 OK", partial, "rejected 2 spans"),
    ] {
        let refusal =
            rig.refusal(&format!("export --endpoint {}", collector(&[(status, reply)]).0));
        assert!(refusal.contains(told), "{refusal}");
    }
}

#[test]
fn the_standard_variables_are_honoured_but_never_start_a_transfer() {
    let mut rig = Rig::with_run();
    let (url, received) = collector(&[("200 OK", "")]);
    rig.sandbox
        .set("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{url}/base"))
        .set("OTEL_SERVICE_NAME", "agents");
    rig.sandbox
        .set("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b")
        .set("OTEL_RESOURCE_ATTRIBUTES", "team=api");
    assert!(rig.run("export --format otlp").contains("resourceSpans") && !received.is_finished());
    rig.run("export --endpoint");
    let (head, body) = received.join().unwrap();
    assert!(head.starts_with("POST /base/v1/traces ") && head.contains("x-key: a b"), "{head}");
    let pair = |key, value| json!({"key": key, "value": {"stringValue": value}});
    assert_eq!(
        body["resourceSpans"][0]["resource"]["attributes"],
        json!([pair("team", "api"), pair("service.name", "agents")])
    );
}

#[test]
#[ignore = "needs Python's opentelemetry-proto"]
fn otlp_passes_the_official_schema() {
    let rig = Rig::with_run();
    rig.run("export --format otlp --content -o out.json");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/check_otlp.py");
    let mut check = std::process::Command::new(require("python3"));
    let output = check.arg(script).arg(rig.sandbox.path("project/out.json")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "7 spans\n", "{output:?}");
}
