use super::*;
use std::time::Duration;

const OFFICE: &str = r#"
cores = "75%"
pin_version = "1.4.0"

[[schedule]]
days = "mon-fri"
hours = "08:00-18:00"
cores = 2
bandwidth = "8 Mbit/s"

[[schedule]]
days = "fri"
hours = "22:00-06:00"
cores = 0

[label.lab]
idle_after = "0s"
cores = "100%"

[label.Finance]
cores = 1
self_update = false
"#;

fn labels(names: &str) -> BTreeSet<String> {
    names.split_whitespace().map(String::from).collect()
}

fn rules(text: &str, day: u8, hour: u16, names: &str) -> Rules {
    let time = WeekTime { day, minute: hour * 60 };
    Policy::parse("policy", text).unwrap().rules_at(time, &labels(names), Rules::STANDARD)
}

fn cores(day: u8, hour: u16, names: &str) -> u64 {
    rules(OFFICE, day, hour, names).cores.unwrap().of(8)
}

#[test]
fn a_schedule_sets_limits_for_day_and_night() {
    assert_eq!(
        [cores(0, 7, ""), cores(0, 8, ""), cores(4, 17, ""), cores(4, 18, ""), cores(5, 9, "")],
        [6, 2, 2, 6, 6]
    );
    assert_eq!(rules(OFFICE, 2, 12, "").bytes_per_second, Some(1_000_000));
    assert_eq!(rules(OFFICE, 2, 20, "").bytes_per_second, Some(u64::MAX));
}

#[test]
fn hours_past_midnight_belong_to_the_day_on_which_they_start() {
    assert_eq!(
        [cores(4, 3, ""), cores(4, 22, ""), cores(5, 5, ""), cores(5, 6, ""), cores(5, 23, "")],
        [6, 0, 0, 6, 6]
    );
}

#[test]
fn a_label_overrides_everyones_rules_and_the_strictest_of_several_wins() {
    assert_eq!([cores(0, 9, "lab"), cores(0, 9, "lab finance"), cores(0, 9, "other")], [8, 1, 2]);
    assert_eq!(rules(OFFICE, 0, 9, "lab").idle_after, Some(Duration::ZERO));
    assert_eq!(rules(OFFICE, 0, 9, "lab").bytes_per_second, Some(1_000_000));
    let policy = Policy::parse("policy", OFFICE).unwrap();
    assert_eq!(policy.updates(&labels("lab")), Updates::UpTo(Version::new(1, 4, 0)));
    assert_eq!(policy.updates(&labels("lab finance")), Updates::Off);
    assert_eq!(Policy::default().updates(&labels("lab")), Updates::Any);
}

#[test]
fn an_owner_can_only_make_the_rules_stricter() {
    let central = rules(OFFICE, 0, 9, "");
    let generous = Rules { cores: Some(Amount::percent(200)), bytes_per_second: Some(u64::MAX), ..Rules::ALWAYS };
    assert_eq!(central.and(generous), central);
    let strict = central.and(Rules { cores: Some(Amount::percent(10)), ..Rules::default() });
    assert_eq!(strict.cores.unwrap().of(8), 1);
    assert_eq!(Amount::percent(10).of(u64::MAX), u64::MAX / 10);
}

#[test]
fn every_spelling_of_a_rule_means_the_same() {
    let spellings = [
        (
            "days",
            r#""mon-fri"|"Monday – Friday"|"weekdays"|"Mo,Tu,We,Th,Fr"|["mon-wed", "Thurs", "Fri."]|"MON to FRI""#,
        ),
        ("hours", r#""08:00-18:00"|"8-18"|"8am to 6pm"|"8.00 – 18.00"|"8:00 AM - 6:00 PM""#),
        ("cores", r#"2|"2"|" 2 ""#),
        ("bandwidth", r#""16 Mbit/s"|"16mbps"|"2MB/s"|"2 MBps"|"16000 kbit""#),
        ("memory", r#""4G"|"4 gb"|"4096MiB""#),
        ("on_battery", r#"true|"Yes"|"TRUE""#),
        ("idle_after", r#""3m"|"3 minutes"|"180s"|"3M""#),
    ];
    for (key, values) in spellings {
        let parse = |value| Policy::parse("policy", &format!("[[schedule]]\r\n{key} = {value}\r\n")).unwrap();
        let policies: Vec<_> = values.split('|').map(parse).collect();
        assert!(policies.iter().all(|policy| *policy == policies[0]), "{key}");
    }
}

#[test]
fn a_mistake_or_a_doubtful_value_is_refused_with_its_place() {
    let mistakes = [
        ("coers = 2", "did you mean `cores`"),
        ("cores = \"150%\"", "`cores` must be"),
        ("memory = 512", "`memory` must be"),
        ("idle_after = 3", "with its unit"),
        ("bandwidth = \"20M\"", "20 Mbit/s"),
        ("bandwidth = \"2 mb/s\"", "20 Mbit/s"),
        ("wake_every = \"1s\"", "from \"5m\""),
        ("hours = \"9-5\"", "24-hour"),
        ("hours = \"1-6pm\"", "24-hour"),
        ("hours = \"08:00-25:00\"", "24-hour"),
        ("days = \"t\"", "mon-fri"),
        ("days = []", "no day"),
        ("self_update = false", "unknown key"),
    ];
    for (line, advice) in mistakes {
        let error = Policy::parse("policy", &format!("[[schedule]]\n{line}")).unwrap_err().to_string();
        assert!(error.starts_with("policy:2:") && error.contains(advice), "{error}");
    }
}

#[test]
fn the_template_gives_the_true_defaults() {
    let is_rule = |line: &&str| line.contains(" = ") || line.starts_with('[');
    let lines: Vec<_> = Policy::TEMPLATE.lines().filter_map(|line| line.strip_prefix("# ")).filter(is_rule).collect();
    assert_eq!(Policy::parse("template", &lines.join("\n")).unwrap().everyone.rules, Rules::STANDARD);
}
