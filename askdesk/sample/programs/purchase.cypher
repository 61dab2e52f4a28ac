// @desc: Walks you through getting a purchase approved
// No step needs a model, as each has disable_inference.
CREATE
(start:Control {id: "start"}),
(end:Control {id: "end"}),
(ask_item:Action {
  id: "ask_item",
  purpose: "Ask what is to be bought",
  tool: "AskUser",
  prompt: "What would you like to buy?",
  var_out: "item",
  disable_inference: true
}),
(ask_cost:Action {
  id: "ask_cost",
  purpose: "Ask what it costs",
  tool: "AskUser",
  prompt: "{% if cost %}I need one amount, in euros, such as 1200. {% endif %}What does it cost in all, in euros?",
  var_in: ["cost"],
  var_out: "cost",
  disable_inference: true
}),
(size:Decision {
  id: "size",
  purpose: "Tell how large the purchase is",
  question: "{% set euros = cost|number('€', 'eur', 'euro', 'euros', 'about', 'around') %}
    {% if not euros or euros < 0 %} unclear {% elif euros > 5000 %} large {% else %} small {% endif %}",
  var_in: ["cost"],
  disable_inference: true
}),
(ask_quotes:Action {
  id: "ask_quotes",
  purpose: "Ask about quotes",
  tool: "AskUser",
  prompt: "Do you have quotes from two suppliers?",
  var_out: "quotes",
  choices: ["Yes", "No"],
  disable_inference: true
}),
(has_quotes:Decision {
  id: "has_quotes",
  purpose: "See whether the quotes are there",
  question: "{{ quotes }}",
  var_in: ["quotes"],
  disable_inference: true
}),
(find_rule:Action {
  id: "find_rule",
  purpose: "Find the rule on quotes",
  tool: "docsearch",
  prompt: "Does a purchase need quotes from suppliers?",
  var_out: "rule",
  disable_inference: true
}),
(not_yet:Action {
  id: "not_yet",
  purpose: "Say what is missing",
  tool: "Speak",
  prompt: "Get two quotes first, and then ask the **finance director**.\n\n{{ rule }}",
  var_in: ["rule"],
  disable_inference: true
}),
(hand_over:Action {
  id: "hand_over",
  purpose: "Name the approver, and draft the request",
  tool: "Speak",
  prompt: "{% set euros = cost|number %}Send this to **{% if euros <= 500 %}your manager{% elif euros <= 5000 %}your \
head of department{% else %}the finance director{% endif %}**:\n\n> Please approve this purchase: \
{{ item.split()|join(' ') }} for EUR {{ euros|figure }}.{% if quotes %} Quotes from two suppliers are attached, and it \
needs a purchase order.{% endif %}",
  var_in: ["item", "cost", "quotes"],
  disable_inference: true
}),
(start)-[:NEXT]->(ask_item),
(ask_item)-[:NEXT]->(ask_cost),
(ask_cost)-[:NEXT]->(size),
(size)-[:UNCLEAR]->(ask_cost),
(size)-[:SMALL]->(hand_over),
(size)-[:LARGE]->(ask_quotes),
(ask_quotes)-[:NEXT]->(has_quotes),
(has_quotes)-[:YES]->(hand_over),
(has_quotes)-[:NO]->(find_rule),
(find_rule)-[:NEXT]->(not_yet),
(not_yet)-[:NEXT]->(end),
(hand_over)-[:NEXT]->(end)
