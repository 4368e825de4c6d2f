"""Size a peer's model to a flash budget, by linking it."""

from benchmarks.peers.measure import M0PLUS, flash_of

_TRIES = 12


def largest_within(budget, guess, program_of) -> int:
    """About the largest size whose program fits on Cortex-M0+. Flash must grow about linearly with the size."""
    flashes, size = {}, guess
    while size not in flashes and len(flashes) < _TRIES:
        flashes[size] = flash = flash_of(program_of(size), M0PLUS)
        if 0.99 * budget <= flash <= budget:
            break
        first = flashes[guess]
        slope = flash / size if size == guess or flash == first else abs((flash - first) / (size - guess))
        size = max(size + int((budget - flash) // slope), 2)
    return max(size for size, flash in flashes.items() if flash <= budget)
