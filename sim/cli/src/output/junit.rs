//! Results as JUnit XML, which CI servers read.

use std::io;
use std::time::Duration;

use anyhow::Result;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

pub struct Case {
    pub name: &'static str,
    pub time: Duration,
    /// Its report; an error if it failed.
    pub text: Result<String, String>,
}

pub fn junit(suite: &str, cases: &[Case]) -> Result<String> {
    let (tests, failures) = (cases.len().to_string(), cases.iter().filter(|case| case.text.is_err()).count());
    let mut xml = Writer::new_with_indent(vec![], b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuite")
        .with_attributes([("name", suite), ("tests", &tests), ("failures", &failures.to_string()), ("errors", "0")])
        .write_inner_content(|xml| cases.iter().try_for_each(|case| write_case(xml, suite, case)))?;
    Ok(String::from_utf8(xml.into_inner())? + "\n")
}

fn write_case(xml: &mut Writer<Vec<u8>>, suite: &str, Case { name, time, text }: &Case) -> io::Result<()> {
    let (element, text) = match text {
        Ok(text) => ("system-out", text),
        Err(text) => ("failure", text),
    };
    // XML has no way to write the control characters that a path may hold.
    let text = text.replace(|letter: char| letter.is_control() && letter != '\n', " ");
    xml.create_element("testcase")
        .with_attributes([("classname", suite), ("name", name), ("time", &format!("{:.3}", time.as_secs_f64()))])
        .write_inner_content(|xml| xml.create_element(element).write_text_content(BytesText::new(&text)).map(drop))
        .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_counted_and_its_text_stays_text() {
        let case = |name, text| Case { name, time: Duration::from_millis(1500), text };
        let xml = junit("benches", &[case("pu", Ok("fine".into())), case("riscv", Err("a<b&\u{1b}".into()))]).unwrap();
        assert!(xml.contains(r#"tests="2" failures="1""#) && xml.contains(r#"name="riscv" time="1.500""#), "{xml}");
        assert!(xml.contains("<failure>a&lt;b&amp; </failure>"), "{xml}");
    }
}
