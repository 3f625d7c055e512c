//! What was spent, summed by one key or two.

pub mod chart;
pub mod csv;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use subagents_core::event::{Checkout, Tokens};
use subagents_history::{Cost, Filter, History, PERIOD, Prices, Spender, Spent, plain_model};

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
    /// The part of it that subagents spent.
    pub children: Sum,
}

#[derive(Default, Serialize)]
pub struct Sum {
    pub agents: usize,
    pub tokens: Tokens,
    pub cost: Cost,
    /// The number of the agent that was added last.
    #[serde(skip)]
    latest: usize,
}

impl Key {
    pub fn word(self) -> String {
        clap::ValueEnum::to_possible_value(&self)
            .map(|it| it.get_name().to_owned())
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

impl Sums {
    fn add(&mut self, (agent, is_child): (usize, bool), tokens: Tokens, cost: Cost) {
        for sum in
            [Some(&mut self.all), is_child.then_some(&mut self.children)].into_iter().flatten()
        {
            sum.agents += usize::from(std::mem::replace(&mut sum.latest, agent) != agent);
            (sum.tokens, sum.cost) = (sum.tokens + tokens, sum.cost + cost);
        }
    }
}

/// The numbers of a row's values for the first key and the second.
type Group = [usize; 2];

/// Gives each value of a key a number, so that summing makes no strings.
struct Values {
    key: Key,
    zone: TimeZone,
    numbers: HashMap<Option<String>, usize>,
    of_period: HashMap<i64, usize>,
    of_model: HashMap<Option<String>, usize>,
}

impl Values {
    fn number(numbers: &mut HashMap<Option<String>, usize>, value: Option<String>) -> usize {
        let next = numbers.len();
        *numbers.entry(value).or_insert(next)
    }

    fn of(&mut self, agent: &Spender, spent: &Spent) -> usize {
        let numbers = &mut self.numbers;
        if let Some(format) = self.key.date_format() {
            let local = || {
                self.zone.to_datetime(Timestamp::from_microsecond(spent.at.0).unwrap_or_default())
            };
            let date = || Self::number(numbers, Some(local().strftime(format).to_string()));
            return *self.of_period.entry(spent.at.0.div_euclid(PERIOD)).or_insert_with(date);
        }
        let value = match self.key {
            Key::Model => {
                let plain = |model: &Option<String>| {
                    Self::number(numbers, model.as_deref().map(plain_model))
                };
                return *self.of_model.entry(spent.charge.model.clone()).or_insert_with_key(plain);
            }
            Key::Repo => agent
                .repository
                .clone()
                .map(|folder| Checkout { folder, ..Checkout::default() }.repo()),
            Key::Branch => agent.branch.clone(),
            Key::Name => agent.name.clone(),
            Key::Session => agent.session.clone(),
            _ => Some(agent.harness.clone()),
        };
        Self::number(numbers, value)
    }

    fn by_number(self) -> Vec<Option<String>> {
        let mut values = vec![None; self.numbers.len()];
        self.numbers.into_iter().for_each(|(value, number)| values[number] = value);
        values
    }
}

impl Report {
    pub fn gather(
        history: &History,
        filter: &Filter,
        by: Vec<Key>,
        prices: &Prices,
    ) -> Result<Self> {
        let values = |&key| {
            let (numbers, of_period, of_model) = Default::default();
            Values { key, zone: TimeZone::system(), numbers, of_period, of_model }
        };
        let mut values: Vec<_> = by.iter().map(values).collect();
        let (mut groups, mut total, mut agents) =
            (HashMap::<Group, Sums>::new(), Sums::default(), 0);
        history.spending(filter, by.contains(&Key::Session), |agent, all| {
            agents += 1;
            for spent in all {
                let group =
                    [0, 1].map(|nth| values.get_mut(nth).map_or(0, |it| it.of(agent, spent)));
                let cost = prices.cost_of(&spent.charge, spent.at);
                for sums in [groups.entry(group).or_default(), &mut total] {
                    sums.add((agents, agent.is_child), spent.charge.tokens, cost);
                }
            }
        })?;
        let values: Vec<_> = values.into_iter().map(Values::by_number).collect();
        let row = |(group, sums): (Group, Sums)| {
            let named = values.iter().zip(group).map(|(values, number)| values[number].clone());
            Row { key: by.iter().copied().zip(named).collect(), sums }
        };
        let rows = sorted(groups, &by, &values).into_iter().map(row).collect();
        Ok(Self { by, rows, total })
    }
}

/// Dates go in their order. Anything else goes dearest first.
fn sorted(
    groups: HashMap<Group, Sums>,
    by: &[Key],
    values: &[Vec<Option<String>>],
) -> Vec<(Group, Sums)> {
    let weight = |it: &Sum| [(it.cost.usd.unwrap_or(0.0) * 1e9) as u64, it.tokens.total()];
    let mut of_first = vec![[0_u64; 2]; values[0].len()];
    for ([first, _], sums) in &groups {
        let (sum, more) = (of_first[*first], weight(&sums.all));
        of_first[*first] = [0, 1].map(|nth| sum[nth].saturating_add(more[nth]));
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_cached_key(|(group, sums)| {
        let weights = [of_first[group[0]], weight(&sums.all)];
        [0, 1].map(|nth| {
            let weight = by.get(nth)?.date_format().is_none().then_some(weights[nth]);
            Some((Reverse(weight), &values[nth][group[nth]]))
        })
    });
    groups
}
