//! Codex's shared server, whose hooks have the environment of whichever pane started it.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use listeners::SocketState;
use serde_json::{Value, json};
use subagents_core::Agent;
use tungstenite::WebSocket;

use crate::{Environment, Served};

/// A hook waits for these replies, and its turn waits for the hook.
const PATIENCE: Duration = Duration::from_secs(1);
const PATIENCE_TO_INTERRUPT: Duration = Duration::from_secs(5);

/// The pid of the terminal program that has a thread open. Each serves tools to its own threads
/// on a port of its own, and the server tells which port a thread uses.
pub fn client_of(env: &Environment, served: Served) -> Result<u32> {
    let thread = served.conversation;
    let question =
        json!({"threadId": thread, "serverName": "codex_tui", "detail": "toolsAndAuthOnly"});
    let status =
        Server::connect(&super::home(env), PATIENCE)?.call("mcpServerStatus/list", &question)?;
    let port = status["data"][0]["httpOrigin"].as_str().and_then(|url| url.rsplit(':').next());
    let port: u16 = port.context("no terminal has the thread open")?.parse()?;
    let listeners = listeners::get_all().map_err(|error| anyhow::anyhow!("{error}"))?;
    let terminal = listeners
        .into_iter()
        .find(|listener| listener.state == SocketState::Listen && listener.socket.port() == port);
    Ok(terminal.context("its terminal has gone")?.process.pid)
}

/// Ends a child's turn and its commands. Codex tells its parent nothing of that, and its server
/// takes messages only for a main agent.
pub fn interrupt(child: &Agent, notice_for_main: Option<&str>) -> Result<bool> {
    let thread = child.source_id.as_deref().context("it is no child")?;
    let mut server = Server::connect(home_of(child)?, PATIENCE_TO_INTERRUPT)?;
    let latest = json!({"threadId": thread, "limit": 1, "itemsView": "notLoaded"});
    let turns = server.call("thread/turns/list", &latest)?;
    server
        .call("turn/interrupt", &json!({"threadId": thread, "turnId": turns["data"][0]["id"]}))?;
    // The child's commands outlive its turn.
    let _ = server.call("thread/backgroundTerminals/clean", &json!({"threadId": thread}));
    let Some(text) = notice_for_main else { return Ok(false) };
    // This also ends the main agent's wait, and starts no turn if it is idle.
    let content = json!([{"type": "input_text", "text": text}]);
    let items = json!([{"type": "message", "role": "developer", "content": content}]);
    let message = json!({"threadId": child.origin.root, "items": items});
    Ok(server.call("thread/inject_items", &message).is_ok())
}

/// Whether the agent's thread has a dialog open. An error if this server does not run the thread.
pub fn waits_for_a_person(agent: &Agent) -> Result<bool> {
    let thread = agent.source_id.as_ref().unwrap_or(&agent.origin.root);
    let mut server = Server::connect(home_of(agent)?, PATIENCE)?;
    let read = server.call("thread/read", &json!({"threadId": thread}))?;
    let flags = read["thread"]["status"]["activeFlags"].as_array().context("it is not at work")?;
    Ok(flags.iter().any(|flag| flag == "waitingOnApproval" || flag == "waitingOnUserInput"))
}

fn home_of(agent: &Agent) -> Result<&Path> {
    super::rollout::home_of(agent).context("it has no rollout")
}

struct Server {
    socket: WebSocket<UnixStream>,
    patience: Duration,
}

impl Server {
    fn connect(home: &Path, patience: Duration) -> Result<Self> {
        // The link's own path may be too long for a socket's address.
        let path = home.join("app-server-control/app-server-control.sock");
        let stream = UnixStream::connect(path.canonicalize()?)?;
        stream.set_read_timeout(Some(patience))?;
        stream.set_write_timeout(Some(patience))?;
        let mut server =
            Self { socket: tungstenite::client("ws://localhost/", stream)?.0, patience };
        let client = json!({"name": "zellij-subagents", "version": env!("CARGO_PKG_VERSION")});
        // The call that ends a thread's commands is among those that a client must ask for.
        let capabilities = json!({"experimentalApi": true});
        server.call("initialize", &json!({"clientInfo": client, "capabilities": capabilities}))?;
        Ok(server)
    }

    fn call(&mut self, method: &str, parameters: &Value) -> Result<Value> {
        let request = json!({"id": method, "method": method, "params": parameters});
        self.socket.send(request.to_string().into())?;
        let began = std::time::Instant::now();
        while began.elapsed() < self.patience {
            let mut message: Value = serde_json::from_str(self.socket.read()?.to_text()?)?;
            if message["id"] == method {
                ensure!(message["error"].is_null(), "{}", message["error"]["message"]);
                return Ok(message["result"].take());
            }
        }
        anyhow::bail!("the server did not answer {method}")
    }
}
