//! The registry's own time, which goes on forwards when the machine's clock is set back.
//! Otherwise every new event would lose to the old ones, and no child would ever end.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::event::{Event, Fact};
use crate::time::Time;
use crate::tree::{Agent, Steering};

/// A smaller step back is only writers racing each other.
const SMALLEST_STEP: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Clock {
    latest: Time,
    /// How far our time is ahead of the machine's.
    ahead: Duration,
}

impl Clock {
    /// The event's time in the registry's time. Being told twice of one step back changes nothing.
    pub fn read(&mut self, event: &Event) -> Time {
        let is_local = event.from.node.is_none();
        if is_local {
            let behind = self.latest.since(self.registry_time(event.at));
            if event.fact == Fact::ClockSetBack && behind > SMALLEST_STEP {
                self.ahead = self.ahead.saturating_add(behind + SMALLEST_STEP);
            }
            self.latest = self.latest.max(self.registry_time(event.at));
        }
        self.registry_time(event.at)
    }

    pub fn was_set_back(self) -> bool {
        !self.ahead.is_zero()
    }

    pub fn registry_time(self, machine_time: Time) -> Time {
        machine_time + self.ahead
    }

    /// Puts an agent's times back on the machine's clock.
    pub fn restore_machine_times(self, agent: &mut Agent) {
        let delivered = match &mut agent.steering {
            Some(Steering::Delivered(at)) => Some(at),
            _ => None,
        };
        let times = [
            Some(&mut agent.started_at),
            Some(&mut agent.updated_at),
            agent.ended_at.as_mut(),
            agent.first_output_at.as_mut(),
            agent.usage_at.as_mut(),
            agent.turn_started_at.as_mut(),
            agent.turn_ended_at.as_mut(),
            agent.prompted_at.as_mut(),
            agent.rested_at.as_mut(),
            agent.waiting_since.as_mut(),
            agent.rate_limits_at.as_mut(),
            agent.tool.as_mut().map(|tool| &mut tool.started_at),
            agent.question.as_mut().map(|question| &mut question.at),
            delivered,
        ];
        for at in times.into_iter().flatten() {
            *at = *at - self.ahead;
        }
    }
}
