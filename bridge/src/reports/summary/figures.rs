//! Costs that are shown together. They get the same decimals, and add up to their total as shown.

use subagents_core::Agent;
use subagents_history::{Cost, Costs};

/// Costs that have been rounded for one column.
pub struct Column {
    pub costs: Vec<Cost>,
    decimals: usize,
}

/// An agent's costs as text. None where a cost is not known.
pub struct Figures {
    pub own: Option<String>,
    pub subtree: Option<String>,
}

impl Column {
    /// Each cost is rounded down, and what is then missing from the rounded total goes to the
    /// costs that lost most. So none is off by as much as one in its last digit.
    pub fn of(mut costs: Vec<Cost>) -> Self {
        let mut amounts: Vec<&mut f64> =
            costs.iter_mut().filter_map(|cost| cost.usd.as_mut()).collect();
        let decimals = decimals_for(&amounts);
        let per_dollar = 10_f64.powi(decimals as i32);
        for amount in &mut amounts {
            **amount *= per_dollar;
        }

        let total: f64 = amounts.iter().map(|units| **units).sum();
        let rounded_down: f64 = amounts.iter().map(|units| units.floor()).sum();
        let missing = (total.round() - rounded_down) as usize;
        amounts.sort_by(|one, other| other.fract().total_cmp(&one.fract()));
        for (nth, units) in amounts.into_iter().enumerate() {
            let rounded = if nth < missing { units.ceil() } else { units.floor() };
            *units = rounded / per_dollar;
        }
        Self { costs, decimals }
    }

    /// One of the column's costs, or a sum of them.
    pub fn text(&self, cost: Cost) -> Option<String> {
        cost.text(self.decimals)
    }

    /// As `text`, with `-` for a cost that is not known.
    pub fn cell(&self, cost: Cost) -> String {
        self.text(cost).unwrap_or_else(|| "-".to_owned())
    }
}

/// Cents will do, unless they would hide a cost, or would not add up to a total below a dollar.
fn decimals_for(amounts: &[&mut f64]) -> usize {
    let cents = amounts.iter().map(|usd| **usd * 100.0);
    let total: f64 = cents.clone().sum();
    let hides_one = cents.clone().any(|cents| cents > 0.0 && cents < 1.0);
    let adds_up = cents.map(f64::round).sum::<f64>() == total.round();
    if hides_one || (total < 100.0 && !adds_up) { 4 } else { 2 }
}

impl Figures {
    /// The figures of an agent and its descendants. A subtree's is the sum of the own costs in it.
    pub fn of_family(agents: &[Agent], costs: &[Costs]) -> Vec<Self> {
        let column = Column::of(costs.iter().map(|costs| costs.own).collect());
        let rounded = Costs::of_family(agents, column.costs.clone());
        rounded
            .iter()
            .map(|costs| Self { own: column.text(costs.own), subtree: column.text(costs.subtree) })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rows_add_up_to_the_rounded_total() {
        for (amounts, shown) in [
            (&[0.08, 0.25][..], "$0.08 $0.25"),
            (&[0.011, 0.004], "$0.0110 $0.0040"),
            (&[0.015, 0.015], "$0.0150 $0.0150"),
            (&[1.004, 1.003, 1.003, 0.0], "$1.01 $1.00 $1.00 $0.00"),
            (&[1.006, 1.008, 1.007], "$1.00 $1.01 $1.01"),
            (&[0.29, 0.57, 1.13], "$0.29 $0.57 $1.13"),
        ] {
            let costs = amounts.iter().map(|usd| Cost { usd: Some(*usd), ..Cost::default() });
            let column = Column::of(costs.collect());
            let cells: Vec<_> = column.costs.iter().map(|cost| column.cell(*cost)).collect();
            assert_eq!(cells.join(" "), shown);
        }
    }
}
