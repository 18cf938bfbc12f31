// The PGN of each game that a person has played against a run. The browser keeps them after their tab has closed.

const MOST_KEPT = 1000;

const key = (run) => `games ${run}`;

// Each has an `id` and a `pgn`. The oldest is first.
export const keptGames = (run) => JSON.parse(localStorage.getItem(key(run))) ?? [];

export function keepGame(run, id, pgn) {
  const others = keptGames(run).filter((game) => game.id !== id);
  localStorage.setItem(key(run), JSON.stringify([...others, { id, pgn }].slice(-MOST_KEPT)));
}
