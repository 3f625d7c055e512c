//! Whether Codex's dialog for a request is still open. No hook fires for an approval.

use super::{hook, server};
use crate::dialogs::{Asker, Dialog};

/// Each command's process has the id of its call in this variable.
const CALL_VARIABLE: &str = "CODEX_TOOL_CALL_ID";

/// A command's process shows that its call began. Of any other call, such as an MCP tool's, only
/// the shared server knows.
pub fn look(asker: &Asker) -> Dialog {
    if asker.question.key.starts_with(hook::STANDING_QUESTION) {
        return Dialog::Unknown;
    }
    if let Some(call) = &asker.question.call
        && (asker.commands)()
            .iter()
            .any(|command| command.variables.get(CALL_VARIABLE) == Some(call))
    {
        return Dialog::Answered;
    }
    match server::waits_for_a_person(asker.agent) {
        Ok(true) => Dialog::Open,
        Ok(false) => Dialog::NotOpen,
        Err(_) => Dialog::Unknown,
    }
}
