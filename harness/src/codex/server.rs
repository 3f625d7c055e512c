//! Codex's shared server, whose hooks have the environment of whichever pane started it.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result};
use listeners::SocketState;
use serde_json::{Value, json};
use tungstenite::WebSocket;

use crate::Environment;

/// A hook waits for these replies, and its turn waits for the hook.
const PATIENCE: Duration = Duration::from_secs(1);

/// The pid of the terminal program that has a thread open. Each serves tools to its own threads
/// on a port of its own, and the server tells which port a thread uses.
pub fn client_of(env: &Environment, thread: &str) -> Result<u32> {
    let question =
        json!({"threadId": thread, "serverName": "codex_tui", "detail": "toolsAndAuthOnly"});
    let status = Server::connect(env)?.call("mcpServerStatus/list", &question)?;
    let port = status["data"][0]["httpOrigin"].as_str().and_then(|url| url.rsplit(':').next());
    let port: u16 = port.context("no terminal has the thread open")?.parse()?;
    let listeners = listeners::get_all().map_err(|error| anyhow::anyhow!("{error}"))?;
    let mut listening = listeners.into_iter().filter(|it| it.state == SocketState::Listen);
    Ok(listening.find(|it| it.socket.port() == port).context("its terminal has gone")?.process.pid)
}

struct Server(WebSocket<UnixStream>);

impl Server {
    fn connect(env: &Environment) -> Result<Self> {
        // The link's own path may be too long for a socket's address.
        let path = super::home(env).join("app-server-control/app-server-control.sock");
        let stream = UnixStream::connect(path.canonicalize()?)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let mut server = Self(tungstenite::client("ws://localhost/", stream)?.0);
        let client = json!({"name": "zellij-subagents", "version": env!("CARGO_PKG_VERSION")});
        server.call("initialize", &json!({"clientInfo": client}))?;
        Ok(server)
    }

    fn call(&mut self, method: &str, parameters: &Value) -> Result<Value> {
        let request = json!({"id": method, "method": method, "params": parameters});
        self.0.send(request.to_string().into())?;
        let began = std::time::Instant::now();
        while began.elapsed() < PATIENCE {
            let mut message: Value = serde_json::from_slice(&self.0.read()?.into_data())?;
            if message["id"] == method {
                return Ok(message["result"].take());
            }
        }
        anyhow::bail!("the server did not answer {method}")
    }
}
