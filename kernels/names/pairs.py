"""From scored pairs of names to answers: each row's matches, a query's best match, or groups of names."""

from typing import NamedTuple

from gpumatch_kernels.primitives import Array

SUREST = 1 - 1e-6
MUCH_SURER = 0.1
ENOUGH_LINKS = 4
"""A name has few candidates, so it cannot be linked to most members of a large group."""


class MatchLists(NamedTuple):
    """The matches of name n are `rows` from `offsets[n]` up to `offsets[n + 1]`, best first."""

    offsets: Array
    rows: Array
    k: int


class LinkLists(NamedTuple):
    """The links of name n are from `offsets[n]` up to `offsets[n + 1]`, surest first. Names are in order of rank."""

    offsets: Array
    others: Array
    probabilities: Array


def list_matches(
    first: int, last: int, names: Array, own_rows: Array, lists: MatchLists, places: Array, rows: Array, chosen: Array
) -> None:
    """Kernel: list each row's first `k` matches that are not its own row, from its place on, as the row and the match.

    With no room in `chosen`, only write to `places` how many each row has.
    """
    for row in range(first, last):
        count = 0
        for match in range(lists.offsets[names[row]], lists.offsets[names[row] + 1]):
            if lists.rows[match] != own_rows[row] and count < lists.k:
                if len(chosen):
                    rows[places[row] + count], chosen[places[row] + count] = row, match
                count += 1
        if not len(chosen):
            places[row] = count


def choose_best(
    first: int, last: int, offsets: Array, chances: Array, identities: Array, best: Array, probabilities: Array
) -> None:
    """Kernel: find each query's likeliest pair, or -1, and the probability that it is the query's one match.

    A pair's chance is that of being right if there were no other candidate. Its odds are weighed against those of its
    rivals and of no match at all. A candidate with the best one's identity is another spelling of it, and no rival.
    """
    for query in range(first, last):
        winner = -1
        for pair in range(offsets[query], offsets[query + 1]):
            if winner < 0 or chances[pair] > chances[winner]:
                winner = pair
        own, total = 0.0, 1.0
        for pair in range(offsets[query], offsets[query + 1]):
            chance = min(chances[pair], SUREST)
            odds = chance / (1 - chance)
            if pair == winner:
                own = odds
            if pair == winner or identities[pair] != identities[winner]:
                total += odds
        best[query], probabilities[query] = winner, own / total


def form_groups(first: int, last: int, links: LinkLists, centres: Array, probabilities: Array) -> None:
    """Kernel, for one thread: give each name the centre of its group, and the probability of its link to that.

    Each name that has no group yet, in order of rank, becomes a centre. A name that is linked to it joins if it is
    linked to most of the members so far. So J SMITH takes in JOHN SMITH or JANE SMITH, but not both. A name with a much
    surer link to one that has no group yet waits for that. `centres` must start out as -1.
    """
    for centre in range(first, last):
        if centres[centre] >= 0:
            continue
        centres[centre], probabilities[centre], members = centre, 1.0, 1
        for link in range(links.offsets[centre], links.offsets[centre + 1]):
            name, linked = links.others[link], 0
            surest = links.offsets[name]
            has_better = links.probabilities[surest] > links.probabilities[link] + MUCH_SURER
            if centres[name] >= 0 or (has_better and centres[links.others[surest]] < 0):
                continue
            for other in range(links.offsets[name], links.offsets[name + 1]):
                linked += centres[links.others[other]] == centre
            if 2 * linked > members or linked >= ENOUGH_LINKS:
                centres[name], probabilities[name], members = centre, links.probabilities[link], members + 1
