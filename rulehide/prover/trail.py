"""Unit propagation and clause learning. Every learnt clause is logged as a chain step."""

from collections import defaultdict

from rulehide.checker.certificate import Step
from rulehide.prover.log import Log


class Trail:
    """The literals taken to be true. Level 0 holds the assumptions and all that they force."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.literals: list[int] = []
        self.level: dict[int, int] = {}
        self._reason: dict[int, int | None] = {}
        self._starts: list[int] = []
        self._propagated = 0
        self._units: list[int] = []
        self._watchers: dict[int, list[tuple[list[int], int]]] = defaultdict(list)

    def watch(self, step: int) -> None:
        """Watches the two literals that were falsified last, which backtracking frees first."""
        clause = sorted(self.log.clause(step), key=lambda literal: -self.level.get(-literal, len(self.level)))
        if len(clause) < 2:
            self._units.append(step)
        else:
            for literal in clause[:2]:
                self._watchers[literal].append((clause, step))

    def restart(self, assumptions: list[int]) -> int | None:
        """Begins again from these literals. Returns a step that they falsify, if a unit one is."""
        self.literals, self._starts, self._propagated = list(assumptions), [], 0
        self.level, self._reason = dict.fromkeys(assumptions, 0), dict.fromkeys(assumptions)
        for step in self._units:
            clause = self.log.clause(step)
            if not clause or -clause[0] in self.level:
                return step
            if clause[0] not in self.level:
                self._assign(clause[0], step)
        return None

    def decide(self, literal: int) -> None:
        self._starts.append(len(self.literals))
        self._assign(literal, None)

    def propagate(self) -> int | None:
        """Returns a step whose clause has become false, if there is one."""
        while self._propagated < len(self.literals):
            self._propagated += 1
            conflict = self._visit(-self.literals[self._propagated - 1])
            if conflict is not None:
                return conflict
        return None

    def depth(self, conflict: int) -> int:
        return max((self.level[-literal] for literal in self.log.clause(conflict)), default=0)

    def learn(self, conflict: int) -> int:
        """Resolves back to one literal of the conflict's level, backtracks, and asserts its negation."""
        depth = self.depth(conflict)
        step = self._resolve(conflict, depth)
        clause = self.log.clause(step)
        if step != conflict:
            self.watch(step)
        forced = next(literal for literal in clause if self.level[-literal] == depth)
        self._backtrack(max((self.level[-literal] for literal in clause if literal != forced), default=0))
        self._assign(forced, step)
        return step

    def core(self, conflict: int) -> int:
        """From a conflict at level 0, a step whose clause denies assumptions only."""
        return self._resolve(conflict, None)

    def _resolve(self, conflict: int, depth: int | None) -> int:
        causes = {-literal for literal in self.log.clause(conflict)}
        deepest = {literal for literal in causes if self.level[literal] == depth}
        premises = [conflict]
        for literal in reversed(self.literals):
            if len(deepest) == 1:
                break
            if literal in causes and (reason := self._reason[literal]) is not None:
                premises.append(reason)
                earlier = [-other for other in self.log.clause(reason) if other != literal]
                causes.remove(literal)
                causes.update(earlier)
                deepest.discard(literal)
                deepest.update(other for other in earlier if self.level[other] == depth)
        if len(premises) == 1:
            return conflict
        return self.log.add(Step("chain", sorted(-literal for literal in causes), premises[::-1], []))

    def _assign(self, literal: int, reason: int | None) -> None:
        self.literals.append(literal)
        self.level[literal] = len(self._starts)
        self._reason[literal] = reason

    def _backtrack(self, depth: int) -> None:
        start = self._starts[depth]
        for literal in self.literals[start:]:
            del self.level[literal]
        del self.literals[start:], self._starts[depth:]
        self._propagated = min(self._propagated, start)

    def _visit(self, false: int) -> int | None:
        true, watchers = self.level, self._watchers[false]
        staying = self._watchers[false] = []
        for at, watcher in enumerate(watchers):
            clause, step = watcher
            other = clause[1] if clause[0] == false else clause[0]
            if other in true:
                staying.append(watcher)
                continue
            for place in range(2, len(clause)):
                if -clause[place] not in true:
                    clause[0], clause[1], clause[place] = other, clause[place], false
                    self._watchers[clause[1]].append(watcher)
                    break
            else:
                if -other in true:
                    staying.extend(watchers[at:])
                    return step
                staying.append(watcher)
                self._assign(other, step)
        return None
