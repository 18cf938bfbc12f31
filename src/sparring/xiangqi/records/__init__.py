"""Games as people keep them: three notations, PGN, XQF, CBR and ChineseChessZero's data."""
