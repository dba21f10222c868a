//! Pictures of what a detector found, and the page that gathers them.

mod chart;
mod charts;
mod gallery;
mod gathering;
mod heat;
mod page;
mod sheet;
mod top;
mod verdict;

pub use chart::{Chart, Marks};
pub use gathering::Report;
pub use heat::heat_map;
pub use sheet::side_by_side;

/// Fills a template, with every string escaped as HTML.
fn render(template: &str, context: impl Into<minijinja::Value>) -> String {
    let mut environment = minijinja::Environment::new();
    environment.add_filter("fixed", |value: f64, digits: usize| format!("{value:.digits$}"));
    environment.add_filter("percent", percent);
    environment.render_named_str("page.html", template, context).expect("the template is tested")
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share).replace(".0%", "%")
}
