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
use wire::{Reply, Wire};

use crate::wait;

const WIRES: [Wire; 4] = [anthropic::WIRE, chat::WIRE, gemini::WIRE, responses::WIRE];

/// One request, as the model received it.
#[derive(Debug, Clone)]
pub struct Request {
    /// Empty for a harness's own side requests, such as for a title.
    pub conversation: String,
    pub body: Value,
    /// Zero until it has been answered, and for an error.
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Billed {
    /// Without the cached ones.
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
}

impl Billed {
    /// With the cached ones, as most providers count.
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
    reached: BTreeSet<String>,
    open: BTreeSet<String>,
    closing: bool,
}

struct Shared {
    script: Script,
    state: Mutex<State>,
    gate_opened: Condvar,
}

pub struct Model {
    server: Arc<Server>,
    shared: Arc<Shared>,
}

impl Model {
    pub fn start(script: Script) -> Self {
        Self::start_on(TcpListener::bind("127.0.0.1:0").expect("a port"), script)
    }

    /// For timing. Otherwise a reply's second packet may wait 40 ms for the first's acknowledgement.
    pub fn start_without_delay(script: Script) -> Self {
        let socket =
            TcpStream::from(OwnedFd::from(TcpListener::bind("127.0.0.1:0").expect("a port")));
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

    pub fn release(&self, gate: &str) {
        self.shared.state.lock().unwrap().open.insert(gate.to_owned());
        self.shared.gate_opened.notify_all();
    }

    /// None before its first request.
    pub fn progress(&self, conversation: &str) -> Option<Progress> {
        self.shared.state.lock().unwrap().progress.get(conversation).copied()
    }

    pub fn all_requests(&self) -> Vec<Request> {
        self.shared.state.lock().unwrap().requests.clone()
    }

    pub fn requests(&self, conversation: &str) -> Vec<Request> {
        self.all_requests().into_iter().filter(|r| r.conversation == conversation).collect()
    }

    /// Whether any request of the conversation contained this text.
    pub fn heard(&self, conversation: &str, text: &str) -> bool {
        self.requests(conversation).iter().any(|request| request.body.to_string().contains(text))
    }

    pub fn billed(&self, conversation: &str) -> Billed {
        self.requests(conversation).iter().fold(Billed::default(), |sum, request| Billed {
            input: sum.input + request.billed.input,
            output: sum.output + request.billed.output,
            cache_read: sum.cache_read + request.billed.cache_read,
        })
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock().unwrap_or_else(|poison| poison.into_inner());
        state.closing = true;
        if std::thread::panicking() {
            eprintln!("The model's requests:");
            state.requests.iter().for_each(|request| eprintln!("{}", request.summary()));
        }
        self.shared.gate_opened.notify_all();
        self.server.unblock();
    }
}

impl Shared {
    fn serve(&self, mut request: tiny_http::Request) {
        let body = serde_json::from_reader(request.as_reader()).unwrap_or(Value::Null);
        let path = request.url().split('?').next().unwrap_or_default();
        let mut headers = Vec::new();
        let (status, text) = match WIRES.iter().find(|wire| (wire.serves)(path)) {
            Some(wire) => self.answer(wire, path, body, &mut headers),
            None => (404, "{}".to_owned()),
        };
        let kind = if text.starts_with('{') { "application/json" } else { "text/event-stream" };
        headers.push(("content-type".into(), kind.into()));
        let mut response = Response::from_string(text).with_status_code(status);
        for (name, value) in headers {
            response.add_header(Header::from_bytes(name, value).expect("a valid header"));
        }
        // A harness that was interrupted has hung up, which is no fault.
        let _ = request.respond(response);
    }

    fn answer(
        &self,
        wire: &Wire,
        path: &str,
        body: Value,
        headers: &mut Vec<(String, String)>,
    ) -> (u16, String) {
        let (conversation, turn) = wire::place(wire, &body);
        let step = side::verdict(&body).unwrap_or_else(|| self.script.step(&conversation, turn));
        headers.clone_from(&step.headers);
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
            let held = |state: &mut State| !state.closing && !state.open.contains(gate);
            state = self.gate_opened.wait_while(state, held).unwrap();
            // Grok now and then drops a held request and makes it again. It gets only one reply.
            let (this, later) = state.requests[serial..].split_first().expect("this request");
            if later.iter().any(|it| it.messages() == this.messages()) {
                return (400, wire::error("This request was made again"));
            }
        }
        if let Some(message) = &step.error {
            state.progress.insert(conversation, Progress::Failed);
            return (400, wire::error(message));
        }
        if self.script.is_last(&conversation, turn) {
            state.progress.insert(conversation, Progress::Finished);
        }
        // Different for every request, so that a miscount cannot add up by luck.
        let n = serial as u64;
        let billed = Billed { input: 100 + 7 * n, output: 20 + 3 * n, cache_read: 1000 + 11 * n };
        state.requests[serial].billed = billed;
        (200, (wire.render)(&Reply::new(serial, step, billed, path, &body)))
    }
}
