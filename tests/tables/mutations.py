"""Seeded damage to files."""

PIECES = [
    *(bytes([byte]) for byte in b",;\t \n\r\"'\\.0e-\x00\xff\xe9"),
    *(b"NA", b"inf", b"1e999", b"007", b"Total", b"\n\n", b",,", b"9" * 30, b"\xef\xbb\xbf"),
]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 5)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 1, 1, 5, 40, len(content)])
        content[start:end] = rng.choice([b"", rng.choice(PIECES), rng.randbytes(1), content[:30]])
    return bytes(content)
