"""A set of rules that finds a rule's generalisations without looking at every member."""

from collections.abc import Iterable
from typing import Any

from rulehide.data.patterns import CodedPattern

_MEMBER = -1
"""The key under which a node holds the rule that ends there. Its other keys are items."""


class RuleTrie:
    def __init__(self, rules: Iterable[CodedPattern] = ()) -> None:
        self._roots: dict[tuple[int, ...], dict[int, Any]] = {}
        for rule in rules:
            self.add(rule)

    def add(self, rule: CodedPattern) -> None:
        node = self._roots.setdefault(rule.head, {})
        for item in rule.body:
            node = node.setdefault(item, {})
        node[_MEMBER] = rule

    def generalisations(self, rule: CodedPattern) -> list[CodedPattern]:
        """The members of the rule's class whose conditions are a proper subset of its own."""
        nodes = [self._roots.get(rule.head, {})]
        for item in rule.body:
            nodes += [node[item] for node in nodes if item in node]
        return [node[_MEMBER] for node in nodes if _MEMBER in node and node[_MEMBER] != rule]
