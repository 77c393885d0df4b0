//! What every HTML page must do, as Chromium and Firefox show it.

use std::process::Command;

use harness::{gpucollect, json, succeed, wait_until};

use crate::browser::{Browser, in_both_browsers};
use crate::traces::{AWKWARD_NAMES, solver};

in_both_browsers!(
    a_report_sorts_by_value_and_zooms,
    a_comparison_opens_with_its_verdict_and_has_a_timeline_for_each_variant,
    portability_plots_and_heat_maps_keep_their_labels_apart
);

const LIGHT: [&str; 2] = ["rgb(255, 255, 255)", "rgb(28, 33, 40)"];
const DARK: [&str; 2] = ["rgb(20, 24, 29)", "rgb(227, 232, 238)"];

/// Opens the page that `command` writes, and checks what must hold for every page.
fn visit(browser: &mut Browser, command: &mut Command) {
    let page = browser.sandbox.path("page.html");
    succeed(command.arg("-o").arg(&page));
    browser.open(&page, "");
    browser.assert_tidy();
    let requests = browser.call(json!(["requests"]));
    let is_foreign = |url: &&harness::Value| !url.as_str().unwrap().ends_with("/page.html");
    assert_eq!(requests.as_array().unwrap().iter().find(is_foreign), None);

    let colours = "[getComputedStyle(document.body).backgroundColor, getComputedStyle(document.querySelector('svg text')).color]";
    // Firefox lets no driver change the system's theme.
    if browser.kind == "chromium" {
        for (theme, is_dark) in [("dark", true), ("light", false)] {
            browser.call(json!(["systemTheme", theme]));
            browser.wait_for(&format!("document.documentElement.matches('.dark') === {is_dark}"));
        }
    }
    assert_eq!(browser.value(colours), json!(LIGHT));
    browser.click("#theme");
    assert_eq!(browser.value(colours), json!(DARK));

    browser.click("figure:last-of-type .save");
    let is_chart = |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == "svg");
    let folder = browser.sandbox.path("");
    let saved = || folder.read_dir().unwrap().map(|it| it.unwrap().path()).find(is_chart);
    let is_whole = |path| std::fs::read(path).is_ok_and(|bytes| bytes.ends_with(b"</svg>"));
    wait_until("the chart is saved", || saved().is_some_and(is_whole));
    browser.open(&saved().unwrap(), "");
    let ink = browser.value("getComputedStyle(document.querySelector('text')).color");
    assert_eq!(ink, LIGHT[1], "a chart saved from the dark page is still for paper");
    assert!(browser.count("rect, path") > 5);
    browser.open(&page, "");
}

fn assert_names_stay_text(browser: &mut Browser) {
    let rows = browser.count(".opens button.open");
    for _ in 0..rows {
        browser.value("document.querySelector('[aria-expanded=false]').click()");
    }
    assert_eq!(browser.count("main script, main img"), 0);
    assert_ne!(browser.value("document.title"), "ran");
    let names = browser.texts(".details > .copyable code");
    for name in [AWKWARD_NAMES[0], AWKWARD_NAMES[1], r"\u{1b}[31mred"] {
        assert!(names.iter().any(|it| it.starts_with(name)), "{name} in {names:?}");
    }
    browser.assert_tidy();
}

fn a_report_sorts_by_value_and_zooms(browser: &mut Browser) {
    let run = solver(100, 1).save(&browser.sandbox.path("run"));
    visit(browser, gpucollect().arg("report").arg(run));

    let mut totals = vec!["203 ms", "90.0 ms"];
    totals.extend(["50.0 µs"; 6]);
    for _ in 0..2 {
        browser.click("#table-1 th:nth-child(3)");
        assert_eq!(browser.texts("#table-1 td:nth-child(3)"), totals);
        totals.reverse();
    }

    let shows = |texts: &[String], text: &str| texts.iter().any(|it| it == text);
    let whole = browser.texts(".slices text");
    assert!(shows(&whole, "250 ms") && !shows(&whole, "sweep"), "{whole:?}");
    browser.call(json!(["drag", ".lane", 0.5, 0.53]));
    let zoomed = browser.texts(".slices text");
    assert!(shows(&zoomed, "148 ms") && shows(&zoomed, "sweep"), "{zoomed:?}");
    browser.call(json!(["pointAt", ".lane", 0.4]));
    let caption = browser.text(".timeline figcaption");
    assert!(caption.ends_with(": sweep"), "{caption}");
    browser.click("[data-key='0']");
    assert_eq!(browser.texts(".slices text"), whole);
    assert_names_stay_text(browser);
}

fn a_comparison_opens_with_its_verdict_and_has_a_timeline_for_each_variant(browser: &mut Browser) {
    let mut compare = gpucollect();
    compare.arg("compare");
    for (label, slowdown) in [("fast", 1), ("slow", 2), ("<b>slowest", 30)] {
        let run = solver(100, slowdown).save(&browser.sandbox.path(&format!("run{slowdown}")));
        compare.arg(format!("{label}={}", run.display()));
    }
    visit(browser, &mut compare);
    let opening = browser.text("main > :first-child");
    assert!(opening.contains("× as long as fast"), "{opening}");
    assert_eq!(browser.count(".timeline"), 3);
    assert!(browser.count("svg") >= 7);
    assert_names_stay_text(browser);
}

fn portability_plots_and_heat_maps_keep_their_labels_apart(browser: &mut Browser) {
    let mut table = String::from("model,platform,time\n");
    for (row, model) in ["OpenMP", "Kokkos", "SYCL", "OpenACC", "CUDA"].iter().enumerate() {
        let platforms = ["H100", "MI300X", "Max 1550", "A64FX", "Sapphire Rapids", "Grace"];
        for (column, platform) in platforms.iter().enumerate().take(7 - row) {
            table += &format!("{model},{platform},{}\n", 10 + (row * 7 + column * 3) % 11);
        }
    }
    let times = browser.sandbox.path("times.csv");
    std::fs::write(&times, table).unwrap();
    visit(browser, gpucollect().arg("portability").arg(times));
    assert!(browser.count("svg") >= 2);
}
