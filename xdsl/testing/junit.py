"""Test results as JUnit XML."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from xdsl.results.records import Fault
from xdsl.results.terminal import harmless
from xdsl.testing.suite import Case, Suite


def junit_xml(suites: Sequence[Suite]) -> str:
    root = Element("testsuites", _counts([case for suite in suites for case in suite.cases]))
    for suite in suites:
        name = harmless(suite.spec.as_posix())
        parent = SubElement(root, "testsuite", _counts(suite.cases), name=name)
        for case in suite.cases:
            time = f"{case.seconds:.3f}"
            child = SubElement(
                parent, "testcase", classname=name, name=harmless(case.name), time=time
            )
            if case.fault:
                message = " ".join(case.details.split("\n")[:2])
                SubElement(child, _tag(case), message=message).text = case.details
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _tag(case: Case) -> str:
    return "failure" if case.fault is Fault.CHECK_FAILED else "error"


def _counts(cases: Sequence[Case]) -> dict[str, str]:
    tags = [_tag(case) for case in cases if case.fault]
    counts = {"tests": len(cases), "failures": tags.count("failure"), "errors": tags.count("error")}
    return {name: str(count) for name, count in counts.items()}
