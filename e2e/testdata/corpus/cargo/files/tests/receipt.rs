#[test]
fn prints_a_line() {
    assert_eq!(shop::receipt::line("tea", 305), include_str!("data/tea.txt"));
}
