// @desc: Ask one question if the objective is vague
CREATE
// Nodes declaration
(start:Control {id: "start"}),
(end:Control {id: "end"}),
(is_vague:Decision {
  id: "is_vague",
  purpose: "See whether enough is known",
  question: "Does a useful answer hang on something that only the asker can tell, or can it be given now?"
}),
(ask:Action {
  id: "ask",
  purpose: "Ask for what is missing",
  tool: "AskUser",
  prompt: "Ask for the one thing that matters most to the answer"
}),
(refine:Action {
  id: "refine",
  purpose: "Take the reply into account",
  tool: "UpdateObjective",
  prompt: "Restate the objective with what the asker replied"
}),
// Structure declaration
(start)-[:NEXT]->(is_vague),
(is_vague)-[:CLARIFY]->(ask),
(is_vague)-[:ANSWER]->(end),
(ask)-[:NEXT]->(refine),
(refine)-[:NEXT]->(end)
