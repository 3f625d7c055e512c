//! The one dialog in which a person answers a request: in the sidebar, in `watch` and in a view.

use subagents_core::id::AgentId;
use subagents_core::wire::{Choices, Order};

use crate::host::Key;

/// What a waiting agent asks, and the answers that it takes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RequestDialog {
    pub id: AgentId,
    /// Binds the answer to this one request.
    pub key: String,
    pub text: String,
    pub choices: Choices,
    /// The options chosen so far, one for each question.
    pub chosen: Vec<String>,
}

/// What a key comes to.
pub enum Pressed {
    Answer(Order),
    NextQuestion,
    Nothing,
}

impl RequestDialog {
    pub fn press(&mut self, key: Key) -> Pressed {
        let Choices { always, questions } = &self.choices;
        let request = self.key.clone();
        Pressed::Answer(match key {
            Key::Char('n') => Order::answer(request, false, None),
            Key::Char('y') if questions.is_empty() => Order::answer(request, true, None),
            Key::Char('A') if always.is_some() => Order::choice(request, true, Vec::new()),
            Key::Char(digit @ '1'..='9') => {
                let question = questions.get(self.chosen.len());
                let index = digit as usize - '1' as usize;
                let Some(option) = question.and_then(|question| question.options.get(index)) else {
                    return Pressed::Nothing;
                };
                self.chosen.push(option.clone());
                if self.chosen.len() < questions.len() {
                    return Pressed::NextQuestion;
                }
                Order::choice(request, false, std::mem::take(&mut self.chosen))
            }
            _ => return Pressed::Nothing,
        })
    }
}
