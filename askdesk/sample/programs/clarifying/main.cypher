// @desc: Find out what the asker means, then answer
CREATE
// Nodes declaration
(start:Control {id: "start"}),
(end:Control {id: "end"}),
(understand:Program {
  id: "understand",
  purpose: "Make sure of what is wanted",
  program: "clarify_objective"
}),
(tell:Action {
  id: "tell",
  purpose: "Answer",
  tool: "Speak",
  prompt: "Give the asker what the objective asks for"
}),
// Structure declaration
(start)-[:NEXT]->(understand),
(understand)-[:NEXT]->(tell),
(tell)-[:NEXT]->(end)
