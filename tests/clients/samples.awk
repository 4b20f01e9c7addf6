# Writes each C sample of the given pages to a file in `directory`, and prints "file page:line".
# A sample is a ```c block in Markdown, or a literal display under EXAMPLES in a manual page.

function begin_sample() {
    sample = directory "/" ++count ".c"
    printf "#line %d \"%s\"\n", FNR + 1, FILENAME > sample
    print sample, FILENAME ":" FNR
}

function end_sample() {
    close(sample)
    sample = ""
}

# What the reader of a manual page sees. \e is last, as the backslash it gives starts no escape.
function unescape(text) {
    gsub(/\\&/, "", text)
    gsub(/\\-/, "-", text)
    gsub(/\\\(aq/, "'", text)
    gsub(/\\\(dq/, "\"", text)
    gsub(/\\e/, "\\", text)
    return text
}

FNR == 1 { manual = FILENAME !~ /\.md$/; section = sample = "" }

sample != "" && (manual ? /^\.Ed/ : /^ *```/) { end_sample(); next }
sample != "" { print (manual ? unescape($0) : $0) > sample; next }

manual && /^\.Sh / { section = $2 }
manual ? (section == "EXAMPLES" && /^\.Bd .*-literal/) : /^ *```c *$/ { begin_sample() }
