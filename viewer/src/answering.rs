//! The sidebar's dialog for a request, in the transcript's place.

use subagents_core::time::Time;
use subagents_plugin::host::Key;
use subagents_plugin::paint;
use subagents_plugin::request::{Pressed, RequestDialog};

use crate::chrome::Bar;
use crate::host::Intent;
use crate::input::Command;
use crate::sidebar;
use crate::viewer::{Mode, Viewer};

#[derive(Debug, PartialEq)]
pub struct Answering {
    dialog: RequestDialog,
    pub scroll: usize,
}

impl Viewer {
    pub(crate) fn begin_answer(&mut self, now: Time) {
        let Some(request) = self.header().request.clone() else { return };
        let choices = self.header().choices.clone();
        let dialog = RequestDialog {
            key: request.key,
            text: request.text,
            choices,
            ..RequestDialog::default()
        };
        self.begin(request.answer, Mode::Answering(Answering { dialog, scroll: 0 }), now);
        // A double click must not answer what nobody has had time to see.
        self.guard.reset();
    }

    /// A key that is no answer closes the dialog, since it may be text for the agent.
    pub(crate) fn answer(&mut self, key: Key, now: Time) -> Option<Intent> {
        let Mode::Answering(Answering { dialog, .. }) = &mut self.mode else { return None };
        let mut answered = dialog.clone();
        match answered.press(key) {
            Pressed::Nothing => self.mode = Mode::Reading,
            _ if !self.guard.is_deliberate(now) => {
                self.message = Some("Too quick to be sure. Try again.".into());
            }
            Pressed::NextQuestion => {
                *dialog = answered;
                self.guard.reset();
            }
            Pressed::Answer(order) => {
                self.mode = Mode::Reading;
                return Some(Intent::Answer(order));
            }
        }
        None
    }
}

impl Answering {
    pub fn bars(&mut self, name: &str, ascii: bool, height: usize, columns: usize) -> Vec<Bar> {
        let frame = paint::request(&self.dialog, name, ascii, self.scroll, (height, columns));
        self.scroll = frame.dialog_top;
        let bar = |line| Bar {
            row: sidebar::row(line),
            targets: line.keys().map(|(columns, key)| (columns, Command::Press(key))).collect(),
        };
        frame.lines.iter().map(bar).collect()
    }
}
