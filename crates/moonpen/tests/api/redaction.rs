//! What a redactor hides, and what it leaves readable.

use moonpen::{Program, Redactor, Sandbox, Table};

#[track_caller]
fn assert_redacts(redactor: &Redactor, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(redactor.redact(text), expected.replace('#', "[redacted]"), "{text}");
    }
}

#[test]
fn tokens_and_keys_are_known_by_their_form() {
    for secret in [
        "sk-proj-madeUpForTests",
        "sk_test_madeUp123",
        "ghp_madeUpForTests01",
        "xoxb-0000-made-up",
        "AKIAMADEUP0123456789",
        "eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln",
        "LIC-4F7K-9Q2M-X1Z8",
        "0123456789abcdef0123456789abcdef",
        "123e4567-e89b-12d3-a456-426614174000",
        "q1Zx/9Lm+Tb4Vw7eRk2Ny8Hc/Ud5Gs3PaJ6fXo0=",
        "-----BEGIN RSA PRIVATE KEY-----\nmade\nup\n-----END RSA PRIVATE KEY-----",
    ] {
        assert_redacts(&Redactor::new(), &[(&format!("got '{secret}' back"), "got '#' back"), (secret, "#")]);
    }
    assert_redacts(&Redactor::new(), &[("sent Bearer abc.def-123 once", "sent Bearer # once")]);
    assert_redacts(&Redactor::new(), &[("a -----BEGIN PRIVATE KEY-----\nnever closed", "a #")]);
}

#[test]
fn addresses_and_home_folders_are_hidden() {
    assert_redacts(
        &Redactor::new(),
        &[
            ("mail ada.l+x@example.org.", "mail #."),
            ("zoë@büro.example wrote", "# wrote"),
            ("at 192.0.2.7:25565, then 198.51.100.1", "at #, then #"),
            ("[2001:db8::7]:80 and ::1: refused", "[#]:80 and #: refused"),
            ("2001:db8:0:0:0:0:0:7", "#"),
            ("GET https://ada:pw@db/x?y=1 failed", "GET https://# failed"),
            ("join play.example.net:25565 or db.internal", "join # or #"),
            ("/home/ada/game/main.lua:3: boom", "#/game/main.lua:3: boom"),
            (r"C:\Users\Ada Lovelace\x.lua and /Users/ada", r"#\x.lua and #"),
        ],
    );
}

#[test]
fn credential_fields_are_hidden_in_any_notation() {
    assert_redacts(
        &Redactor::new(),
        &[
            (r#"local db_password = "a \" b" -- x"#, r##"local db_password = "#" -- x"##),
            (r#"{"apiKey":"x","n":1}"#, r##"{"apiKey":"#","n":1}"##),
            (r#"{"token": 12, "n": 1}"#, r#"{"token": #, "n": 1}"#),
            (r#"'{\"token\":\"x\"}'"#, r##"'{\"token\":\"#\"}'"##),
            ("t['licence_key'] = 'x'", "t['licence_key'] = '#'"),
            ("if password ~= 'x' then", "if password ~= '#' then"),
            ("credentials = { user = 'a', list = { '}' } } next", "credentials = # next"),
            ("Authorization: Basic YTpi\nAccept: all", "Authorization: #\nAccept: all"),
            ("ACCESS_TOKEN=abc ./run", "ACCESS_TOKEN=# ./run"),
            ("password =\n  'x'", "password =\n  '#'"),
        ],
    );
}

#[test]
fn ordinary_code_and_messages_stay_readable() {
    for text in [
        "main.lua:12: attempt to index a nil value (field 'total')",
        "local token = lexer:next() if token == nil then goto done end ::done:: ::add::",
        "self.net = game.net.connect(_G.io, order.total, 1.5, '12:30:45', 'v1.2.3')",
        "a_rather_long_name_for_a_utf8_decoding_function(AnotherVeryLongCamelCaseIdentifierName)",
        "/usr/share/lua/5.4/some/rather/deeply/nested/module.lua",
        "function f(...) return select('#', ...) end",
        "max_tokens = 100",
    ] {
        assert_eq!(Redactor::new().redact(text), text);
    }
}

#[test]
fn marked_values_are_hidden_even_when_they_overlap_or_are_escaped() {
    let redactor = Redactor::without_patterns().secret("abcdef").secret("defghi").secret("7").secret("");
    assert_redacts(&redactor, &[("xabcdefghix", "x#x"), ("7 of 77", "# of 77"), ("a@b.org", "a@b.org")]);
    let redactor = Redactor::new().secret("say \"one\"\nand then two\n");
    assert_redacts(&redactor, &[(r#"<say \"one\"\nand then two\n>"#, "<#>"), ("<and then two>", "<#>")]);
    assert!(!format!("{redactor:?}").contains("two"));
}

#[test]
fn marking_a_clone_leaves_the_original_alone() {
    let first = Redactor::new().secret("alpha");
    assert_eq!(first.redact("alpha beta"), "[redacted] beta");
    assert_eq!(first.clone().secret("beta").redact("alpha beta"), "[redacted] [redacted]");
    assert_eq!(first.redact("alpha beta"), "[redacted] beta");
}

#[test]
fn private_fields_are_hidden_by_name_and_by_what_they_held() {
    let redactor = Redactor::new().private_field("chat").private_field("user_id");
    assert_redacts(
        &redactor,
        &[("chat: hi, you\nhp: 3", "chat: #\nhp: 3"), ("{userId = 12, n = 1}", "{userId = #, n = 1}")],
    );
    let input = Table::new().with("chat", Table::array(["hi there"])).with("userId", 90210).with("hp", 1234);
    assert_redacts(&redactor.secrets_of(&input.into()), &[("90210 hi there 1234", "# # 1234")]);
}

#[test]
fn no_cut_leaves_part_of_a_secret() {
    let long = "QZ ".repeat(400);
    let redactor = Redactor::new().secret(&long);
    for secret in [long.as_str(), "QZQZ@QZ.org", "sk-QZQZQZQZQZ", "password='QZ QZ'"] {
        let text = format!("é {secret} é");
        for most in 0..=text.len() {
            let shown = redactor.excerpt(&text, most);
            assert!(!shown.contains(['Q', 'Z', '\u{fffd}']), "{shown}");
        }
    }
}

#[test]
fn what_lua_cuts_from_a_chunk_name_leaves_nothing() {
    let redactor = Redactor::new().secret("QZQZQZQZQZQZQZQZ");
    let source = r#"load("error('boom')                    -- QZQZQZQZQZQZQZQZ")()"#;
    let error = Sandbox::new().run(source).unwrap_err();
    assert_eq!(redactor.redact(error.message()), r#"[string "[redacted]..."]:1: boom"#);

    let error = Program::compile(&format!("/home/lovelace/{}/main.lua", "x".repeat(37)), "?").unwrap_err();
    assert!(error.message().contains("lovelace"));
    assert!(redactor.redact(error.message()).starts_with("...[redacted]/main.lua:1:"));
}

#[test]
fn a_marked_value_never_survives_whatever_surrounds_it() {
    let pieces = [
        "QZQZ", "token", "chat", "=", ":", "::", "\"", "'", "\\", "{", "}", "@", ".", "com", "...", "://",
        "1", " ", "\n", "é", "/home/", "~", "(", "\"]",
    ];
    let redactor = Redactor::new().secret("QZQZ").private_field("chat");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..40)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert!(!redactor.redact(&text).contains(['Q', 'Z', '\u{fffd}']), "{text:?}");
        assert!(!redactor.excerpt(&text, random.usize(..60)).contains(['Q', 'Z']), "{text:?}");
    }
}
