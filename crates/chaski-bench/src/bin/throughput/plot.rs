//! The common work as a bar chart: a panel for each number of senders, each on its own scale.
//! The durable queues set that scale, since the bare log and the memory store would dwarf them.

use crate::{
    Name,
    report::{Report, grouped},
};

const WIDTH: f64 = 720.0;
const LABELS: f64 = 90.0;
const BARS: f64 = 470.0;
const ROW: f64 = 20.0;

pub(crate) fn svg(report: &Report) -> String {
    let lines: Vec<_> = report.0.iter().filter(|line| line.variant.is_none()).collect();
    let (mut shapes, mut y) = (Vec::new(), 0.0);
    for panel in lines.chunk_by(|one, other| one.senders == other.senders) {
        y += ROW * 1.5;
        let title = format!("Messages a second, {} sending", panel[0].senders);
        shapes.push(format!(r#"<text x="10" y="{}" font-weight="bold">{title}</text>"#, y - 8.0));
        let queues = panel.iter().filter(|line| !matches!(line.system, Name::Log | Name::Memory));
        let most = queues.map(|line| line.per_second * 1.15).fold(1.0, f64::max);
        for line in panel {
            let is_peer = matches!(line.system, Name::Log | Name::Nats | Name::Valkey);
            let colour = if is_peer { "#9aa4ad" } else { "#1f6fb2" };
            let length = BARS * (line.per_second / most).min(1.0);
            let (name, rate, baseline) = (line.system, grouped(line.per_second), y + 12.0);
            let (rate, opacity) = match line.per_second > most {
                true => (format!("{rate}, off the scale"), 0.35),
                false => (rate, 1.0),
            };
            shapes.extend([
                format!(r#"<text x="{}" y="{baseline}" text-anchor="end">{name}</text>"#, LABELS - 8.0),
                format!(r#"<rect x="{LABELS}" y="{y}" width="{length:.1}" height="15" fill="{colour}" opacity="{opacity}"/>"#),
                format!(r#"<text x="{:.1}" y="{baseline}">{rate}</text>"#, LABELS + length + 6.0),
            ]);
            y += ROW;
        }
    }
    let (height, shapes) = (y + ROW / 2.0, shapes.join("\n"));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
{shapes}
</svg>
"#
    )
}
