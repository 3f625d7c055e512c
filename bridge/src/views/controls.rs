//! What a person can do to the agent on view, in a pane or in `watch`.

use anyhow::Result;
use subagents_core::Agent;
use subagents_core::wire::Order;
use subagents_history::Prices;
use subagents_viewer::{Header, Intent, News, Update};

use super::updater::Updater;
use super::{Actor, offer};
use crate::config::Config;
use crate::control::{connection, orders};
use crate::monitor::{self, warnings};
use crate::system::System;

/// Adds offers and warnings to a header. `family` is the agent on view, and its descendants.
pub fn add(
    header: &mut Header,
    family: &[Agent],
    actor: &Actor,
    config: &Config,
    prices: Option<&Prices>,
) {
    let agent = &family[0];
    let if_allowed = |check: Result<()>| offer(actor.by().and(check));
    if agent.is_live() {
        header.steer = if_allowed(connection::can_steer(agent));
        header.cancel = if_allowed(connection::can_cancel(family));
    }
    if let Some(request) = &mut header.request {
        request.answer = if_allowed(connection::can_answer(agent));
    }

    header.warnings.extend(connection::warning(agent));
    header
        .warnings
        .extend(warnings::of(agent, config, prices).into_iter().map(|warning| warning.text));
}

/// Acts on the agent that is on view now, and later tells the person what came of it.
pub fn carry_out(system: System, updater: &Updater, actor: &Actor, intent: Intent) {
    let screen = updater.screen();
    let order = match intent {
        Intent::Back => return,
        Intent::Review => {
            let link = updater.review(actor.clone());
            screen.send(link.map_or_else(|why| Update::Agent(message(&why)), Update::Review));
            return;
        }
        Intent::Answer(order) => order,
        Intent::Steer(text) => Order::Steer { text },
        Intent::Cancel => Order::Cancel,
    };
    let Some(agent) = updater.agent() else { return };
    let actor = actor.clone();
    std::thread::spawn(move || {
        let send = |by| orders::send(system, &monitor::agents(system)?, agent.id, order, by);
        screen.tell(actor.by().and_then(send).map_or_else(|why| message(&why), News::Message));
    });
}

fn message(error: &anyhow::Error) -> News {
    News::Message(format!("{error:#}"))
}
