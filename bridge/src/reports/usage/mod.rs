//! What was spent, summed by one key or two.

pub mod chart;
pub mod csv;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use subagents_core::Time;
use subagents_core::event::{Checkout, Tokens};
use subagents_history::{
    Cost, Filter, History, PERIOD, Place, Prices, Spender, Spent, plain_model,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Day,
    Week,
    Month,
    #[value(alias = "repository")]
    Repo,
    Branch,
    Model,
    Harness,
    Name,
    Session,
}

#[derive(Serialize)]
pub struct Report {
    #[serde(skip)]
    pub by: Vec<Key>,
    pub rows: Vec<Row>,
    pub total: Sums,
}

#[derive(Serialize)]
pub struct Row {
    /// None where it is not known.
    pub key: BTreeMap<Key, Option<String>>,
    #[serde(flatten)]
    pub sums: Sums,
}

#[derive(Default, Serialize)]
pub struct Sums {
    #[serde(flatten)]
    pub all: Sum,
    /// The part of `all` that subagents spent.
    pub children: Sum,
}

#[derive(Default, Serialize)]
pub struct Sum {
    pub agents: usize,
    pub tokens: Tokens,
    pub cost: Cost,
    /// The number of the agent that was added last, so that each agent counts once.
    #[serde(skip)]
    latest_agent: usize,
}

impl Key {
    /// The key as it is written after `--by`.
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self)
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }

    fn date_format(self) -> Option<&'static str> {
        match self {
            Self::Day => Some("%F"),
            Self::Week => Some("%G-W%V"),
            Self::Month => Some("%Y-%m"),
            _ => None,
        }
    }
}

impl Sum {
    /// `agent` counts from 1. All of one agent's spending must be added before the next agent's.
    fn add(&mut self, agent: usize, tokens: Tokens, cost: Cost) {
        if self.latest_agent != agent {
            self.latest_agent = agent;
            self.agents += 1;
        }
        self.tokens = self.tokens + tokens;
        self.cost = self.cost + cost;
    }
}

impl Sums {
    /// What the children cost: zero if there are none, and None if it is not known.
    fn childrens_usd(&self) -> Option<f64> {
        if self.children.agents == 0 { Some(0.0) } else { self.children.cost.usd }
    }
}

/// The numbers of a row's values for the first key and the second. Without a second key, that is 0.
type Group = [usize; 2];

/// Gives each value of a key a number, so that summing makes no strings.
struct Numbering {
    key: Key,
    zone: TimeZone,
    by_value: HashMap<Option<String>, usize>,
    // These two are caches, since a date and a model's plain name are slow to work out.
    by_period: HashMap<i64, usize>,
    by_model: HashMap<Option<String>, usize>,
}

impl Numbering {
    fn new(key: Key) -> Self {
        Self {
            key,
            zone: TimeZone::system(),
            by_value: HashMap::new(),
            by_period: HashMap::new(),
            by_model: HashMap::new(),
        }
    }

    /// The number of the value that this spending has for the key.
    fn number(&mut self, agent: &Spender, place: &Place, spent: &Spent) -> usize {
        let value = match self.key {
            Key::Day | Key::Week | Key::Month => return self.number_of_date(spent.at),
            Key::Model => return self.number_of_model(&spent.charge.model),
            Key::Repo => place.repository.clone().map(repo_name),
            Key::Branch => place.branch.clone(),
            Key::Name => agent.name.clone(),
            Key::Session => agent.session.clone(),
            Key::Harness => Some(agent.harness.clone()),
        };
        self.number_of_value(value)
    }

    fn number_of_date(&mut self, at: Time) -> usize {
        let period = at.0.div_euclid(PERIOD);
        if let Some(number) = self.by_period.get(&period) {
            return *number;
        }
        let local = self.zone.to_datetime(Timestamp::from_microsecond(at.0).unwrap_or_default());
        let date = self.key.date_format().map(|format| local.strftime(format).to_string());
        let number = self.number_of_value(date);
        self.by_period.insert(period, number);
        number
    }

    fn number_of_model(&mut self, model: &Option<String>) -> usize {
        if let Some(number) = self.by_model.get(model) {
            return *number;
        }
        let number = self.number_of_value(model.as_deref().map(plain_model));
        self.by_model.insert(model.clone(), number);
        number
    }

    fn number_of_value(&mut self, value: Option<String>) -> usize {
        let next = self.by_value.len();
        *self.by_value.entry(value).or_insert(next)
    }

    /// The values, each at the index of its number.
    fn into_values(self) -> Vec<Option<String>> {
        let mut values = vec![None; self.by_value.len()];
        for (value, number) in self.by_value {
            values[number] = value;
        }
        values
    }
}

fn repo_name(folder: String) -> String {
    Checkout { folder, ..Checkout::default() }.repo()
}

impl Report {
    pub fn gather(
        history: &History,
        filter: &Filter,
        by: Vec<Key>,
        prices: &Prices,
    ) -> Result<Self> {
        let mut numberings: Vec<_> = by.iter().copied().map(Numbering::new).collect();
        let mut groups: HashMap<Group, Sums> = HashMap::new();
        let mut total = Sums::default();
        let mut agent_number = 0;
        history.spending(filter, by.contains(&Key::Session), |agent, spending| {
            agent_number += 1;
            for (place, spent) in spending {
                let mut group = Group::default();
                for (number, numbering) in group.iter_mut().zip(&mut numberings) {
                    *number = numbering.number(agent, place, spent);
                }
                let cost = prices.cost_of(&spent.charge, spent.at);
                for sums in [groups.entry(group).or_default(), &mut total] {
                    sums.all.add(agent_number, spent.charge.tokens, cost);
                    if agent.is_child {
                        sums.children.add(agent_number, spent.charge.tokens, cost);
                    }
                }
            }
        })?;

        let values: Vec<_> = numberings.into_iter().map(Numbering::into_values).collect();
        let mut rows = Vec::new();
        for (group, sums) in sorted(groups, &by, &values) {
            let names = values.iter().zip(group).map(|(values, number)| values[number].clone());
            rows.push(Row { key: by.iter().copied().zip(names).collect(), sums });
        }
        Ok(Self { by, rows, total })
    }
}

/// How dear a sum is: by its cost, and then by its tokens.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    nanodollars: u64,
    tokens: u64,
}

impl Weight {
    fn of(sum: &Sum) -> Self {
        Self { nanodollars: (sum.cost.usd.unwrap_or(0.0) * 1e9) as u64, tokens: sum.tokens.total() }
    }

    fn add(&mut self, other: Self) {
        self.nanodollars = self.nanodollars.saturating_add(other.nanodollars);
        self.tokens = self.tokens.saturating_add(other.tokens);
    }
}

/// Sorts by the first key, and then by the second. Dates go in their order, and anything else goes
/// dearest first. `values` has each key's values by their numbers.
fn sorted(
    groups: HashMap<Group, Sums>,
    by: &[Key],
    values: &[Vec<Option<String>>],
) -> Vec<(Group, Sums)> {
    // A value of the first key weighs as much as all of its rows together.
    let mut first_weights = vec![Weight::default(); values[0].len()];
    for ([first, _], sums) in &groups {
        first_weights[*first].add(Weight::of(&sums.all));
    }

    let mut groups = Vec::from_iter(groups);
    groups.sort_by_cached_key(|([first, second], sums)| {
        let first_rank = rank(by[0], first_weights[*first], &values[0][*first]);
        let second_rank =
            by.get(1).map(|key| rank(*key, Weight::of(&sums.all), &values[1][*second]));
        (first_rank, second_rank)
    });
    groups
}

fn rank(key: Key, weight: Weight, value: &Option<String>) -> (Reverse<Weight>, Option<&str>) {
    let is_date = key.date_format().is_some();
    let weight = if is_date { Weight::default() } else { weight };
    (Reverse(weight), value.as_deref())
}
