# Cuts the test cases into first inputs for one target, and writes them to its corpus.

function seed(text,  file) {
  if (text == "") return
  file = "corpus/" target "/seed-" ++seeds
  printf "%s", text > file
  close(file)
}

# The line's string literals, each followed by a tab.
function literals(line,  found) {
  while (match(line, /"([^"\\]|\\.)*"|'[^']*'/)) {
    found = found substr(line, RSTART + 1, RLENGTH - 2) "\t"
    line = substr(line, RSTART + RLENGTH)
  }
  return found
}

BEGIN { takes_lua = target ~ /programs|compiler|envelopes/ }

BEGIN {
  if (target == "packs") {
    keys = "name = 'a'\nversion = '1.0.0'\nauthor = \"b\"\ndescription = 'c'\ncontract = 1\n"
    keys = keys "capabilities = ['storage', 'env=A', 'fs.read']\n"
    limits = "[limits]\nfuel = 1e6\nactions = 5\ntime = '1s'\nwall = '2s'\nmemory = '1MiB'\noutput = 9\nsource = 0x10\n"
    seed("-- About\n--[=[ moonpen\n" keys limits "--]=]\nreturn 1")
    seed("\tmoonpen.toml\t" keys "entry = 'lib/a.lua'\n" limits "\tlib/a.lua\treturn 1\tlib/caf\303\251\t")
  }
}

# A block starts at a line that is not indented. Blocks without their file's locals still reach the library.
takes_lua {
  if (FNR == 1) { seed(whole); whole = "" }
  if (/^[^ }]/ && !/^(end|else|until)/) { seed(block); block = "" }
  whole = whole $0 "\n"
  block = block $0 "\n"
  if (/^[a-z0-9.]+\(.*\), /) seed("return " $0)
}

target == "patterns" && /find|match|gsub/ { seed(literals($0)) }
target == "formats" && /pack|format/ { seed(literals($0) "1\t-2.5\ttext") }
target == "json" && FILENAME ~ /json/ { for (n = split(literals($0), texts, "\t"); n > 0; n--) seed(texts[n]) }

END { seed(whole); seed(block) }
