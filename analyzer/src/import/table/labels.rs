//! What people and spreadsheets call a row of totals.

const TOTALS: &str = "total|totals|grand total|subtotal|sub-total|total time|sum|overall|\
    all kernels|summe|gesamt|gesamtsumme|gesamtergebnis|insgesamt|zwischensumme|ergebnis|somme|\
    total général|sous-total|totaux|totale|totale complessivo|somma|suma|total general|\
    total geral|totaal|eindtotaal|summa|totalt|i alt|yhteensä|razem|celkem|összesen|toplam|\
    σύνολο|σ|∑|итого|итог|всего|сумма|разом|合计|总计|合計|總計|総計|小計|小计|합계|총계";

pub fn is_total_label(text: &str) -> bool {
    // Nearly every cell is a number or a long name.
    if text.len() > 32 || text.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let label = text.trim_matches([':', '：', '*', ' ', '[', ']', '(', ')']).to_lowercase();
    TOTALS.split('|').any(|total| total == label)
}
