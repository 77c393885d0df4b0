//! Finding a kernel on the page and following it, as a reader would.

use std::path::PathBuf;
use std::process::Command;

use harness::{Value, gpucollect, json, json_of, row, shared, succeed};

use crate::browser::{Browser, in_both_browsers};
use crate::traces::Trace;

in_both_browsers!(
    one_filter_narrows_tables_charts_and_timelines,
    the_keyboard_leads_from_a_kernel_to_its_launches_and_back,
    the_address_holds_the_view,
    a_row_of_a_comparison_opens_to_its_partners,
    the_page_works_in_a_notebooks_frame,
    merged_regions_that_nest_are_not_called_busy,
    the_figures_are_those_of_the_json_on_public_data
);

const KERNELS: &str = "#table-1";
const NAMES: &str = "#table-1 .open";
const SELECTION: &str = ".selection p";

/// A table has no room for the middle of it.
fn gemm(tile: u64) -> String {
    let padding = "with_a_very_long_part_that_all_of_them_share";
    format!("gemm_{padding}_tile{tile}x_{padding}")
}

/// Ten steps of `sweep` after 100 s, of which the seventh is slow and follows a long wait. Then 300
/// kernels, each shorter than the last.
fn run(slowdown: u64) -> Trace {
    let mut trace = Trace::default();
    trace.place("sweep", "/home/ada/stencil.cu", 12, "relax");
    trace.kernel("warm_up", [0, 10]);
    let mut now_ns = 100_000_000_001;
    for step in 0..10 {
        if step == 6 {
            trace.wait("cudaDeviceSynchronize", [now_ns, now_ns + 7_000_000]);
            now_ns += 8_000_000;
        }
        let length_ns = if step == 6 { 9_000_000 } else { 2_000_000 } * slowdown;
        trace.kernel("sweep", [now_ns, now_ns + length_ns]);
        now_ns += length_ns + 1;
    }
    for tile in 0..300 {
        trace.kernel(&gemm(tile), [now_ns, now_ns + 900_000 - tile * 1_000]);
        now_ns += 1_000_000;
    }
    trace
}

fn page_of(browser: &mut Browser, command: &mut Command) -> PathBuf {
    let page = browser.sandbox.path("page.html");
    succeed(command.arg("-o").arg(&page));
    browser.open(&page, "");
    page
}

fn open_report(browser: &mut Browser) -> PathBuf {
    let run = run(1).save(&browser.sandbox.path("run"));
    page_of(browser, gpucollect().arg("report").arg(run))
}

fn filter(browser: &mut Browser, words: &str) {
    browser.click("#filter");
    browser.press("Escape");
    browser.type_in(words);
}

fn one_filter_narrows_tables_charts_and_timelines(browser: &mut Browser) {
    open_report(browser);
    let bars = "[aria-label='Time in the hottest kernels'] .row > g:first-of-type text";
    let distinct = |texts: Vec<String>| std::collections::BTreeSet::from_iter(texts).len();
    assert_eq!([NAMES, bars].map(|it| distinct(browser.texts(it))), [25, 12]);
    browser.click("#table-1 .more");
    assert_eq!(distinct(browser.texts(NAMES)), 100);

    // The 42nd is in no first view, and the 288th not even in the chart.
    filter(browser, "TILE40x share");
    assert_eq!(browser.text("#matches"), "1 of 302 kernels. Enter goes to the rows.");
    assert_eq!(browser.texts(&format!("{KERNELS} td:nth-child(3)")), ["860 µs"]);
    assert_eq!(browser.count(bars), 1);
    assert_eq!(browser.texts(".row[data-topic] > text"), ["860 µs", "median 860 µs"]);
    browser.assert_tidy();
    browser.click(bars);
    assert_eq!(browser.text(".details .copyable code"), gemm(40));
    assert!(browser.is_in_view(".details"));
    browser.click(".links a");
    assert_eq!(browser.count("rect.passes"), 1);
    filter(browser, "tile4");
    assert_eq!(browser.count("rect.passes"), 3, "it and the two after it");
    filter(browser, "tile286x");
    assert_eq!([NAMES, bars, ".passes"].map(|it| browser.count(it)), [1, 0, 0]);

    for words in ["stencil.cu", "relax"] {
        filter(browser, words);
        assert_eq!([NAMES, bars].map(|it| browser.texts(it)), [["sweep"]; 2], "{words}");
    }
    filter(browser, "no such .*");
    assert_eq!(browser.count(".open"), 0);
    assert_eq!(browser.text("#table-1 .count span"), "No row of this table passes the filter.");
    assert!(browser.count("#table-0 tbody tr") > 1, "the wall time is not about any kernel");
    browser.press("Escape");
    assert_eq!([NAMES, bars].map(|it| browser.count(it)), [100, 12]);
    browser.assert_tidy();
}

/// Presses Tab until the focus is on an element with this text.
fn tab_to(browser: &mut Browser, text: &str) {
    for _ in 0..20 {
        browser.press("Tab");
        if browser.value("document.activeElement.textContent") == text {
            return;
        }
    }
    panic!("Tab does not reach {text}");
}

fn the_keyboard_leads_from_a_kernel_to_its_launches_and_back(browser: &mut Browser) {
    let page = open_report(browser);
    browser.press("/");
    browser.type_in("sweep");
    browser.press("Enter");
    tab_to(browser, "sweep");
    browser.press("Enter");
    assert_eq!(browser.text(".details dd"), "stencil.cu:12 in relax");
    tab_to(browser, "Copy");
    browser.press("Enter");
    browser.wait_for("document.activeElement.textContent === 'Copied'");
    tab_to(browser, "Slowest");
    browser.press("Enter");
    assert!(browser.is_in_view(".timeline") && browser.count(".selected") == 1);
    for (keys, expected) in [
        ("+ -", "9.00 ms at 100.020000007 s: sweep (7 of 10)"),
        ("n", "2.00 ms at 100.029000008 s: sweep (8 of 10)"),
        ("f p", "2.00 ms at 100.000000001 s: sweep (1 of 10)"),
        ("ArrowRight", "2.00 ms at 100.002000002 s: sweep (2 of 10)"),
        ("s ArrowLeft", "2.00 ms at 100.010000006 s: sweep (6 of 10)"),
    ] {
        browser.press(keys);
        assert_eq!(browser.text(SELECTION), expected, "after {keys}");
    }
    browser.press("Enter");
    assert_eq!(browser.value("document.activeElement.textContent"), "sweep");
    assert!(browser.is_in_view(".details"));
    assert_eq!(browser.texts(".links span")[2], "Next 9.00 ms at 100.020000007 s");

    browser.press("/ Escape Control+v");
    assert_eq!(browser.value("document.getElementById('filter').value"), "sweep", "it was copied");
    browser.press("Escape");
    browser.click("a[href*='span=0-100012000007-100019000007']");
    let wait = "7.00 ms at 100.012000007 s: cudaDeviceSynchronize (1 of 1)";
    assert_eq!(browser.text(SELECTION), wait);
    browser.press("Enter");
    assert_eq!(browser.value("document.activeElement.textContent"), "cudaDeviceSynchronize");
    browser.click("a[href*='span=0-100012000006-']");
    assert_eq!(browser.text(SELECTION), "8.00 ms from 100.012000006 s to 100.020000007 s");
    assert!(browser.is_in_view(".timeline"));

    // A slice leads to its row even if that is far down its table.
    browser.open(&page, "#zoom-0=100000000000-100335000000");
    browser.call(json!(["click", ".lane", 0.95]));
    let selected = browser.text(SELECTION);
    browser.click("[data-key=Enter]");
    let name = browser.value(
        "document.activeElement.closest('tr').nextSibling.querySelector('code').textContent",
    );
    let tile = (250..300).find(|&tile| name == gemm(tile)).expect("one of the last");
    assert!(selected.starts_with(&format!("{} µs at ", 900 - tile)), "{selected} for {name}");
}

fn the_address_holds_the_view(browser: &mut Browser) {
    let page = open_report(browser);
    let view = |browser: &mut Browser| {
        let parts = [NAMES, "[aria-sort]", ".details code", ".tick", SELECTION, "#matches"];
        (
            parts.map(|it| browser.texts(it)),
            browser.value("document.documentElement.matches('.dark')"),
        )
    };
    let mut views = vec![view(browser)];
    let steps: [fn(&mut Browser); 8] = [
        |it| filter(it, "tile1 share"),
        |it| it.click("#table-1 th:nth-child(3)"),
        |it| it.click("#table-1 th:nth-child(3)"),
        |it| it.click("#theme"),
        |it| it.click("#table-1 tr:nth-child(3) .open"),
        |it| it.click(".links a"),
        |it| it.press("- - Shift+ArrowRight"),
        |it| drop(it.call(json!(["drag", ".lane", 0.2, 0.7]))),
    ];
    for step in steps {
        step(browser);
        assert!(!views.contains(&view(browser)), "step {} changed nothing", views.len());
        views.push(view(browser));
    }
    let (last, hash) = (views.pop().unwrap(), browser.value("location.hash"));
    browser.wait_for("history.state.scrollY === scrollY");
    browser.call(json!(["reload"]));
    assert_eq!(view(browser), last);
    assert!(browser.is_in_view(".timeline"));
    while let Some(earlier) = views.pop() {
        browser.call(json!(["back"]));
        assert_eq!(view(browser), earlier, "back to {}", views.len());
    }

    browser.open(&page, hash.as_str().unwrap());
    assert!(browser.is_in_view(".timeline"));
    assert_eq!(view(browser), last);
    browser.click("nav a");
    assert_eq!(view(browser), last, "a link to a section keeps the view");

    // One that was cut short, or meant for another page, still opens.
    browser.open(&page, "#sort-1=99-up&open-1=9999&event=0-7-7&span=0-9-1&zoom-0=5-&rows-1=x&to=%");
    assert_eq!([NAMES, SELECTION].map(|it| browser.count(it)), [25, 0]);
    browser.open(&page, "#filter=%3Cimg+src%3Dx%3E");
    assert_eq!(browser.value("document.images.length"), 0);
}

fn a_row_of_a_comparison_opens_to_its_partners(browser: &mut Browser) {
    let variant =
        |label, by| format!("{label}={}", run(by).save(&browser.sandbox.path(label)).display());
    let variants = [variant("old", 1), variant("new", 3)];
    page_of(browser, gpucollect().arg("compare").args(variants));
    filter(browser, "stencil");
    assert_eq!(browser.texts(".row[data-topic] > g:first-of-type text"), ["sweep"; 2]);
    browser.click(".open");
    let labels = ["In old", "Source", "In new", "Source", "Timeline of old", "Timeline of new"];
    assert_eq!(browser.texts(".details > dl > dt"), labels);
    assert_eq!(browser.texts(".details tbody tr:first-child td"), ["time", "27.0 ms", "81.0 ms"]);
    browser.click(".links:last-child span:nth-child(2) a");
    assert!(browser.is_in_view("#timeline-1"));
    assert_eq!(browser.texts(SELECTION), ["27.0 ms at 100.044000007 s: sweep (7 of 10)"]);
    browser.press("/ Escape");
    browser.click("a[href*='span=1-100036000007-100043000007']");
    assert!(browser.text("#timeline-1 .selection p").starts_with("7.00 ms at"));
    browser.assert_tidy();
}

/// The frame is that of python/gpucollect/_results.py.
fn the_page_works_in_a_notebooks_frame(browser: &mut Browser) {
    let page = std::fs::read_to_string(open_report(browser)).unwrap();
    let escaped = page.replace('&', "&amp;").replace('"', "&quot;");
    let notebook = browser.sandbox.path("notebook.html");
    let frame = r#"sandbox="allow-scripts allow-downloads" style="width: 100%; height: 720px""#;
    let outer = format!(r#"<meta charset="utf-8"><iframe {frame} srcdoc="{escaped}"></iframe>"#);
    std::fs::write(&notebook, outer).unwrap();
    browser.call(json!(["open", notebook, "", "iframe"]));
    filter(browser, "sweep");
    for selector in ["nav a", NAMES, ".links a", "[data-key=n]"] {
        browser.click(selector);
    }
    assert_eq!(browser.text(SELECTION), "2.00 ms at 100.002000002 s: sweep (2 of 10)");
}

/// Whether `shown`, such as "1.23 ms" or "6.5%", is `exact` to its last digit.
fn rounds(shown: &str, exact: &Value) -> bool {
    let (number, unit) = shown.split_at(shown.find([' ', '%', '×']).unwrap_or(shown.len()));
    let units =
        [("", 1.0), ("×", 1.0), ("%", 0.01), ("ns", 1.0), ("µs", 1e3), ("ms", 1e6), ("s", 1e9)];
    let size = units.iter().find(|it| it.0 == unit.trim()).unwrap().1;
    let decimals = number.split_once('.').map_or(0, |(_, rest)| rest.len());
    let error = number.replace(',', "").parse::<f64>().unwrap() - exact.as_f64().unwrap() / size;
    error.abs() <= 0.500_001 / 10f64.powi(decimals as i32)
}

/// Opens each row of the kernels' table, and gives its cells by title, its name and its links.
fn kernel_rows(browser: &mut Browser) -> Vec<Value> {
    let rows = browser.value(
        "(() => {
        const table = document.querySelector('.opens');
        while (table.querySelector('[aria-expanded=false]')) table.querySelector('[aria-expanded=false]').click();
        const titles = [...table.tHead.rows[0].cells].map((it) => it.textContent);
        return [...table.querySelectorAll('tr[data-row]')].map((row) => ({
          ...Object.fromEntries(titles.map((title, at) => [title, row.cells[at].textContent])),
          name: row.nextSibling.querySelector('code').textContent,
          links: [...row.nextSibling.querySelectorAll('.links span')].map((it) => it.textContent.split(' ').slice(1, 3).join(' ')),
        }));
        })()",
    );
    serde_json::from_value(rows).unwrap()
}

/// Each bar of the first chart of kernels is as its row says.
fn assert_bars_agree(browser: &mut Browser, rows: &[Value], column: &str) {
    let bars = browser.value(
        "[...document.querySelector('.row[data-topic]').parentNode.querySelectorAll('.row')]
         .map((it) => [it.querySelector('title').textContent, it.querySelector(':scope > text').textContent])",
    );
    assert_eq!(bars.as_array().unwrap().len(), rows.len());
    for bar in bars.as_array().unwrap() {
        // A tooltip shortens the longest names.
        let is_its =
            |row: &&Value| row["name"] == bar[0] || row["name"].as_str().unwrap().len() > 300;
        assert!(rows.iter().filter(is_its).any(|row| row[column] == bar[1]), "{bar}");
    }
}

fn the_figures_are_those_of_the_json_on_public_data(browser: &mut Browser) {
    let trace = |gpu| shared(&format!("data/profiles/kineto/bert-small-{gpu}.json.gz"));
    let check = |shown: &Value, exact: &Value| {
        assert!(rounds(shown.as_str().unwrap(), exact), "{shown} for {exact}");
    };
    page_of(browser, gpucollect().arg("report").arg(trace("h100")));
    let (report, rows) = (harness::report(trace("h100")), kernel_rows(browser));
    assert_eq!(rows.len(), 11);
    for shown in &rows {
        let kernel = row(&report["kernels"], "name", shown["name"].clone());
        let columns = ["Launches", "Total", "Share", "Median", "First", "Max"];
        let keys = ["launches", "total_ns", "share", "median_ns", "first_ns", "max_ns"];
        columns.iter().zip(keys).for_each(|(column, key)| check(&shown[column], &kernel[key]));
        check(&shown["links"][0], &kernel["first_ns"]);
        check(&shown["links"][1], &kernel["max_ns"]);
    }
    assert_bars_agree(browser, &rows, "Total");
    let (links, gaps) = (browser.texts("td > a"), &report["devices"][0]["idle"]["largest"]);
    (0..5).for_each(|at| check(&json!(links[at]), &gaps[at]["duration_ns"]));
    check(&json!(links[5]), &row(&report["calls"], "name", "cudaStreamSynchronize")["max_ns"]);
    browser.assert_tidy();

    let compare = || {
        let mut compare = gpucollect();
        compare
            .arg("compare")
            .args(["h100", "mi300"].map(|it| format!("{it}={}", trace(it).display())));
        compare
    };
    page_of(browser, &mut compare());
    let (comparison, rows) = (json_of(&mut compare()), kernel_rows(browser));
    assert_eq!(rows.len(), 11);
    for shown in &rows {
        let members = &row(&comparison["kernels"], "name", shown["name"].clone())["members"];
        let [before, after] = ["h100", "mi300"].map(|label| {
            check(&shown[label], &members[label]["total_ns"]);
            members[label]["total_ns"].as_i64().unwrap()
        });
        check(&shown["Gap"], &json!(after - before));
        check(&shown["Ratio"], &members["mi300"]["ratio"]);
    }
    assert_bars_agree(browser, &rows, "Ratio");
    browser.assert_tidy();
    let cut = "[...document.querySelectorAll('.scroll')].filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.textContent.slice(0, 80) + it.scrollWidth)";
    assert_eq!(browser.value(cut), json!([]), "a table needs scrolling sideways");

    // A chart of one kernel's metrics goes with that kernel, found here by its partner's name.
    assert_eq!(browser.count("figure[data-topic]"), 5);
    filter(browser, "attn_fwd");
    assert_eq!(
        browser.texts("figure[data-topic] svg > text:first-child"),
        ["aten::_flash_attention_forward"]
    );
}

fn merged_regions_that_nest_are_not_called_busy(browser: &mut Browser) {
    let mut trace = Trace::default();
    for start_ns in (0..2_000).map(|step| step * 1_000) {
        trace.region("step", [start_ns, start_ns + 900]);
        trace.region("inner", [start_ns + 50, start_ns + 850]);
    }
    let (run, summary) = (trace.save(&browser.sandbox.path("run")), browser.sandbox.path("stored"));
    succeed(gpucollect().arg("summarize").arg(run).arg("-o").arg(&summary));
    let page = page_of(browser, gpucollect().arg("report").arg(summary));
    browser.open(&page, "#zoom-0=1000500-1010000&to=timeline-0");
    browser.press("ArrowRight");
    let merged = "6 events within 2.90 µs from 1.003000 ms, which overlap and add up to 5.10 µs";
    assert_eq!(browser.text(SELECTION), format!("{merged}; the longest is step"));
}
