#!/bin/sh
echo "1..1"
echo "not ok 1 - the suites need Criterion: run ./bootstrap, or configure --enable-bundled-runner"
