//! Charts as SVG that needs no style sheet, so that a saved one opens in any drawing program.
//!
//! Ink is `currentColor`: dark in a saved file, and whatever the page's theme says on the page.

mod bars;
mod canvas;
mod distributions;
mod flame;
mod heat_map;
mod palette;
mod plot;
mod rows;
mod scale;
mod timeline;
mod waterfall;

use maud::Markup;
pub use palette::Palette;
pub use timeline::activity_colour;

use super::chart::Chart;
use super::topic_index::TopicIndex;

/// `None` when the chart has nothing to show.
pub fn draw(chart: &Chart, palette: &mut Palette, topics: &mut TopicIndex) -> Option<Markup> {
    match chart {
        Chart::Bars(bars) => bars::draw(bars, palette, topics),
        Chart::Waterfall(waterfall) => waterfall::draw(waterfall),
        Chart::Distributions(distributions) => distributions::draw(distributions, palette, topics),
        Chart::Plot(plot) => plot::draw(plot, palette, topics),
        Chart::Flame(flame) => flame::draw(flame, topics),
        Chart::HeatMap(map) => heat_map::draw(map),
        Chart::Timeline(timeline) => timeline::draw(timeline),
    }
}
