//! A scripted model server on loopback, which real harnesses talk to in tests.

mod anthropic;
mod chat;
mod gemini;
mod responses;
mod script;
mod side;
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Instant;

use serde::Serialize;
use serde_json::Value;
use tiny_http::{Header, Response, Server};

pub use script::{Script, Step};
use wire::{Place, Reply, Wire};

use crate::wait;

const WIRES: [Wire; 4] = [anthropic::WIRE, chat::WIRE, gemini::WIRE, responses::WIRE];

/// One request, as the model received it.
#[derive(Debug, Clone)]
pub struct Request {
    /// Empty for a harness's own side requests, such as for a title.
    pub conversation: String,
    pub body: Value,
    /// Zero until the request has been answered, and for an error.
    pub billed: Billed,
    pub at: Instant,
}

impl Request {
    fn messages(&self) -> &[Value] {
        let lists = ["messages", "input", "contents"].map(|name| wire::items(&self.body[name]));
        lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default()
    }

    fn summary(&self) -> String {
        let last = self.messages().last().unwrap_or(&Value::Null).to_string();
        format!("{:?}, {} output tokens, after {last:.300}", self.conversation, self.billed.output)
    }
}

/// The tokens that the model charged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Billed {
    /// Excludes cached tokens.
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
}

impl Billed {
    /// Differs for every request, so that a miscount cannot add up by luck.
    fn for_request(serial: u64) -> Self {
        Self { input: 100 + 7 * serial, output: 20 + 3 * serial, cache_read: 1000 + 11 * serial }
    }

    /// Input tokens, cached ones included, as most providers count them.
    fn prompt(self) -> u64 {
        self.input + self.cache_read
    }

    pub fn total(self) -> u64 {
        self.prompt() + self.output
    }
}

/// How far a conversation has come in its script.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Progress {
    Working,
    /// Its last step has been given.
    Finished,
    /// It has been given an error.
    Failed,
}

#[derive(Default)]
struct State {
    progress: BTreeMap<String, Progress>,
    requests: Vec<Request>,
    /// The gates at which a request has arrived.
    reached: BTreeSet<String>,
    /// The gates that the test has released.
    open: BTreeSet<String>,
    /// Set when the model is dropped, so that no request stays held.
    closing: bool,
}

impl State {
    fn is_shut(&self, gate: &str) -> bool {
        !self.closing && !self.open.contains(gate)
    }

    /// Whether a later request has the same messages as this one.
    fn was_repeated(&self, serial: usize) -> bool {
        let messages = self.requests[serial].messages();
        self.requests[serial + 1..].iter().any(|later| later.messages() == messages)
    }
}

struct Shared {
    script: Script,
    state: Mutex<State>,
    gate_opened: Condvar,
}

/// An HTTP response, before it is sent.
struct Answer {
    status: u16,
    headers: Vec<(String, String)>,
    text: String,
}

pub struct Model {
    server: Arc<Server>,
    shared: Arc<Shared>,
}

impl Model {
    pub fn start(script: Script) -> Self {
        Self::start_on(TcpListener::bind("127.0.0.1:0").expect("a port"), script)
    }

    /// Starts with `TCP_NODELAY`, for benchmarks. Otherwise a reply's second packet may wait 40 ms
    /// for the acknowledgement of the first.
    pub fn start_without_delay(script: Script) -> Self {
        // Only `TcpStream` has the setter, so the listener's socket passes through that type.
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let socket = TcpStream::from(OwnedFd::from(listener));
        socket.set_nodelay(true).expect("an option that its connections inherit");
        Self::start_on(OwnedFd::from(socket).into(), script)
    }

    fn start_on(listener: TcpListener, script: Script) -> Self {
        let server = Arc::new(Server::from_listener(listener, None).expect("a loopback port"));
        let shared =
            Arc::new(Shared { script, state: Mutex::default(), gate_opened: Condvar::new() });
        let model = Self { server: server.clone(), shared: shared.clone() };
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let shared = shared.clone();
                std::thread::spawn(move || shared.serve(request));
            }
        });
        model
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// Waits until a request is being held at this gate.
    #[track_caller]
    pub fn reach(&self, gate: &str) {
        let what = format!("a request at the gate {gate:?}");
        wait::that(&what, || self.shared.state.lock().unwrap().reached.contains(gate));
    }

    /// Opens a gate for good.
    pub fn release(&self, gate: &str) {
        self.shared.state.lock().unwrap().open.insert(gate.to_owned());
        self.shared.gate_opened.notify_all();
    }

    /// `None` before the conversation's first request.
    pub fn progress(&self, conversation: &str) -> Option<Progress> {
        self.shared.state.lock().unwrap().progress.get(conversation).copied()
    }

    pub fn all_requests(&self) -> Vec<Request> {
        self.shared.state.lock().unwrap().requests.clone()
    }

    pub fn requests(&self, conversation: &str) -> Vec<Request> {
        self.all_requests()
            .into_iter()
            .filter(|request| request.conversation == conversation)
            .collect()
    }

    /// Whether any request of the conversation contained this text.
    pub fn heard(&self, conversation: &str, text: &str) -> bool {
        self.requests(conversation).iter().any(|request| request.body.to_string().contains(text))
    }

    pub fn billed(&self, conversation: &str) -> Billed {
        let mut sum = Billed::default();
        for request in self.requests(conversation) {
            sum.input += request.billed.input;
            sum.output += request.billed.output;
            sum.cache_read += request.billed.cache_read;
        }
        sum
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock().unwrap_or_else(|poison| poison.into_inner());
        state.closing = true;
        if std::thread::panicking() {
            eprintln!("The model's requests:");
            for request in &state.requests {
                eprintln!("{}", request.summary());
            }
        }
        self.shared.gate_opened.notify_all();
        self.server.unblock();
    }
}

impl Shared {
    fn serve(&self, mut request: tiny_http::Request) {
        let body = serde_json::from_reader(request.as_reader()).unwrap_or(Value::Null);
        let path = request.url().split('?').next().unwrap_or_default();
        let wire = WIRES.iter().find(|wire| (wire.serves)(path));
        let Answer { status, mut headers, text } = match wire {
            Some(wire) => self.answer(wire, path, body),
            None => Answer { status: 404, headers: Vec::new(), text: "{}".to_owned() },
        };

        let kind = if text.starts_with('{') { "application/json" } else { "text/event-stream" };
        headers.push(("content-type".into(), kind.into()));
        let mut response = Response::from_string(text).with_status_code(status);
        for (name, value) in headers {
            response.add_header(Header::from_bytes(name, value).expect("a valid header"));
        }
        // A harness that was interrupted has hung up, which is not an error.
        let _ = request.respond(response);
    }

    /// Records a request, holds it at its step's gate, and gives the step's reply.
    fn answer(&self, wire: &Wire, path: &str, body: Value) -> Answer {
        let Place { conversation, turn } = wire::place(wire, &body);
        let step = side::verdict(&body).unwrap_or_else(|| self.script.step(&conversation, turn));
        let headers = step.headers.clone();

        let mut state = self.state.lock().unwrap();
        let serial = state.requests.len();
        state.progress.insert(conversation.clone(), Progress::Working);
        state.requests.push(Request {
            conversation: conversation.clone(),
            body: body.clone(),
            billed: Billed::default(),
            at: Instant::now(),
        });

        if let Some(gate) = &step.gate {
            state.reached.insert(gate.clone());
            state = self.gate_opened.wait_while(state, |state| state.is_shut(gate)).unwrap();
            // Grok now and then drops a held request and makes it again. Only the repeat succeeds.
            if state.was_repeated(serial) {
                let text = wire::error("This request was made again");
                return Answer { status: 400, headers, text };
            }
        }
        if let Some(message) = &step.error {
            state.progress.insert(conversation, Progress::Failed);
            return Answer { status: 400, headers, text: wire::error(message) };
        }
        if self.script.is_last(&conversation, turn) {
            state.progress.insert(conversation, Progress::Finished);
        }

        let billed = Billed::for_request(serial as u64);
        state.requests[serial].billed = billed;
        let reply = Reply::new(serial, step, billed, path, &body);
        Answer { status: 200, headers, text: (wire.render)(&reply) }
    }
}
