// @desc: Tell what a product costs
CREATE
// Nodes declaration
(start:Control {id: "start"}),
(end:Control {id: "end"}),
(needs_prices:Decision {
  id: "needs_prices",
  purpose: "See whether a price is wanted",
  question: "Does the objective need the price of one of our products, or can it be answered without?"
}),
(look_up:Action {
  id: "look_up",
  purpose: "Look the price up",
  tool: "get_price",
  prompt: "Get the price of each product that the objective names"
}),
(tell:Action {
  id: "tell",
  purpose: "Answer",
  tool: "Speak",
  prompt: "Give the asker what the objective asks for"
}),
// Structure declaration
(start)-[:NEXT]->(needs_prices),
(needs_prices)-[:FETCH_PRICES]->(look_up),
(needs_prices)-[:ANSWER]->(tell),
(look_up)-[:NEXT]->(tell),
(tell)-[:NEXT]->(end)
