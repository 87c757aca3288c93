use ncnn_report::{Declarations, Names};

/// Parses and checks lines that are separated by semicolons.
fn check(lines: &str) -> Result<(), String> {
    let names = Names {
        columns: ["method".to_owned(), "noise".to_owned()].into(),
        metrics: vec!["psnr".to_owned()],
        curves: [("error".to_owned(), "neurons".to_owned())].into(),
    };
    let declared: Declarations =
        toml::from_str(&lines.replace("; ", "\n")).map_err(|error| error.to_string())?;
    declared.check(&names).map_err(|error| error.to_string())
}

const TABLE: &str = "[[table]]; name = 't'";
const CHART: &str = "[[chart]]; name = 'c'";
const CLAIM: &str = "[[claim]]; text = 'a'; metric = 'psnr'";
const PUBLISHED: &str =
    "[[published]]; source = 'a'; metric = 'psnr'; by = 'method'; better = 'higher'";

#[test]
fn sound_declarations_pass() {
    let file = format!(
        "{TABLE}; metrics = 'error'; at = [1, 2]; columns = ['neurons', 'metric']; {CHART}; x = 'neurons'; y = 'error'; \
         {CLAIM}; along = 'noise'; measure = 'change'; above = {{ method = 'art' }}; \
         {PUBLISHED}; tolerance = {{ absolute = 1 }}; values = {{ art = 12 }}"
    );
    assert_eq!(check(&file), Ok(()));
}

#[test]
fn each_mistake_is_named() {
    for (start, rest, expected) in [
        (
            TABLE,
            "metrics = 'pnsr'",
            "`metrics` of [[table]] 1: `pnsr` is unknown; the nearest is `psnr`",
        ),
        (TABLE, "metrics = 'psnr'; row = 'method'", "unknown field `row`"),
        (TABLE, "metrics = 'psnr'; rows = 'neurons'", "`neurons` is unknown"),
        (TABLE, "metrics = 'error'", "say where to read it"),
        (TABLE, "metrics = 'psnr'; at = 3", "not a curve"),
        (TABLE, "metrics = 'error'; at = [2, 1]", "rising"),
        (TABLE, "metrics = []", "empty"),
        (TABLE, "metrics = 'psnr'; where = { metod = 'lasso' }", "the nearest is `method`"),
        (TABLE, "metrics = 'psnr'; where = { noise = [] }", "the list for `noise` is empty"),
        (TABLE, "metrics = 'psnr'; [[grid]]; name = 'T'", "already called"),
        ("[[grid]]", "name = '../x'", "it names a file"),
        ("[[grid]]", "name = 'results'", "already called"),
        (CHART, "x = 'neurons'; y = 'psnr'", "`y` names none"),
        (CLAIM, "where = {}", "needs `above` or `below`"),
        (CLAIM, "above = 1; along = 'noise'", "go together"),
        (CLAIM, "above = 1; along = 'metric'; measure = 'change'", "not numbers"),
        (CLAIM, "above = { metod = 'art' }", "`above` of [[claim]] 1"),
        (CLAIM, "above = 'art'", "a number, or a table"),
        (PUBLISHED, "tolerance = { absolute = -1 }; values = { art = 1 }", "at least 0"),
        (PUBLISHED, "tolerance = { absolute = 1 }; values = { art = [1, 2] }", "2 figures where 1"),
    ] {
        let message = check(&format!("{start}; {rest}")).unwrap_err();
        assert!(message.contains(expected), "{rest}: {message}");
    }
}
