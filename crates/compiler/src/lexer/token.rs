//! The kinds of token, and how they are spelt.

macro_rules! tokens {
    (words { $($word:ident $word_text:literal)+ } signs { $($sign:ident $sign_text:literal)+ }) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Token {
            $($word,)+
            $($sign,)+
            Name,
            String,
            Number,
            /// A byte that starts no token.
            Stray,
            EndOfFile,
        }

        impl Token {
            /// The reserved word with this spelling.
            #[inline]
            pub fn word(text: &[u8]) -> Option<Self> {
                match text {
                    $($word_text => Some(Self::$word),)+
                    _ => None,
                }
            }

            /// What a message calls a token of this kind.
            pub fn describe(self) -> Vec<u8> {
                let spelling: &[u8] = match self {
                    $(Self::$word => $word_text,)+
                    $(Self::$sign => $sign_text,)+
                    Self::Name => return b"<name>".into(),
                    Self::String => return b"<string>".into(),
                    Self::Number => return b"<number>".into(),
                    Self::Stray => return b"<symbol>".into(),
                    Self::EndOfFile => return b"<eof>".into(),
                };
                [b"'", spelling, b"'"].concat()
            }
        }
    };
}

tokens! {
    words {
        And b"and" Break b"break" Do b"do" Else b"else" Elseif b"elseif" End b"end" False b"false" For b"for"
        Function b"function" Goto b"goto" If b"if" In b"in" Local b"local" Nil b"nil" Not b"not" Or b"or"
        Repeat b"repeat" Return b"return" Then b"then" True b"true" Until b"until" While b"while"
    }
    signs {
        Plus b"+" Minus b"-" Star b"*" Slash b"/" DoubleSlash b"//" Percent b"%" Caret b"^" Hash b"#"
        Ampersand b"&" Tilde b"~" Bar b"|" ShiftLeft b"<<" ShiftRight b">>"
        Equal b"==" NotEqual b"~=" Less b"<" LessEqual b"<=" Greater b">" GreaterEqual b">=" Assign b"="
        OpenParen b"(" CloseParen b")" OpenBrace b"{" CloseBrace b"}" OpenBracket b"[" CloseBracket b"]"
        Semicolon b";" Colon b":" DoubleColon b"::" Comma b"," Dot b"." Concat b".." Ellipsis b"..."
    }
}

/// Whether `text` can name a variable: it is spelt as a name, and is no reserved word.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && Token::word(text.as_bytes()).is_none()
}
