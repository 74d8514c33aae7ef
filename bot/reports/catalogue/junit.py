"""A run as JUnit XML. Only what fails the command fails here: drift and known failures are skipped."""

from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from oddlane.bot.reports.catalogue.wording import News
from oddlane.bot.reports.text import printable
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult
from oddlane.jobs.suite.matrix import Column

COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}
NOT_IN_XML = dict.fromkeys([0xFFFE, 0xFFFF])


def junit_xml(columns: Sequence[Column], news: News | None, *, twins: bool) -> bytes:
    suites = Element("testsuites", name="oddlane")
    for place, column in enumerate(columns):
        suites.append(_suite(column, news[place] if news else None, twins))
    ElementTree.indent(suites)
    document: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return document


def _suite(column: Column, news: Sequence[Difference] | None, twins: bool) -> Element:
    results = column.report.results
    new = None if news is None else {each.after.key for each in news if each.direction == "regressed"}
    seconds = sum(result.seconds for result in results)
    suite = Element("testsuite", name=" ".join(["oddlane", *column.releases]), time=f"{seconds:.3f}")
    properties = SubElement(suite, "properties")
    for name, value in column.report.environment.items():
        SubElement(properties, "property", name=name, value=_text(value))
    for result in results:
        name = f"{result.case}[{'-'.join([result.target, *column.releases])}]"
        test = SubElement(suite, "testcase", classname=result.case.partition("/")[0], name=_text(name))
        test.set("time", f"{result.seconds:.3f}")
        if result.outcome != "pass":
            tag, prefix = _element(result, new is None or result.key in new, twins)
            SubElement(test, tag, message=_text(prefix + result.detail)).text = _text(result.output)
    suite.set("tests", str(len(results)))
    for count, tag in COUNTED.items():
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    return suite


def _element(result: CaseResult, is_new: bool, twins: bool) -> tuple[str, str]:
    if result.outcome == "error":
        return "error", ""
    if result.outcome == "unsupported":
        return "skipped", "unsupported: "
    if result.kind == "habit" and not twins:
        return "skipped", "a habit drifted: "
    return ("failure", "") if is_new else ("skipped", "a known failure: ")


def _text(text: str) -> str:
    return printable(text).translate(NOT_IN_XML)
