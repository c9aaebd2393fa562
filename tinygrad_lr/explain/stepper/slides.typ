// The slides. This follows page/panels.js, and reads the same description of each step.

#import "training.typ": charts

#let data = json("slides.json")
#let only = json(bytes(sys.inputs.only))
#let (ink, faint, line-colour, panel, warning) = ("#111827", "#566070", "#d3d9e0", "#f6f8fa", "#b3121f").map(rgb)
#let phases = (forward: "Forward →", backward: "← Backward", update: "Update")
#let (slide-width, slide-height, edge) = (960pt, 540pt, 24pt)

#set document(title: data.title)
#set page(width: slide-width, height: slide-height, margin: (x: edge, y: 14pt), fill: white)
#set text(font: ("DejaVu Sans", "Helvetica", "Arial", "Libertinus Serif"), size: 14pt, fill: ink, hyphenate: false)
#set par(leading: 0.5em, spacing: 0.8em)
#set block(spacing: 0.8em)

#let mono(body, ..style) = text(font: "DejaVu Sans Mono", ..style, body)
#let small(body) = text(size: 0.8em, fill: faint, body)
#let middle(body) = box(baseline: 50% - 0.35em, body)
#let pill(words, colour) = box(fill: colour, radius: 1em, inset: (x: 0.8em, y: 0.4em), text(fill: white, weight: "bold", words))
#let footer(legend, place) = text(size: 10pt, fill: faint, grid(columns: (1fr, auto), column-gutter: 2em, align: bottom, legend.join("  "), place))
// One page, whatever the rows hold.
#let slide(..rows) = page(box(height: 100%, grid(columns: 100%, row-gutter: 10pt, ..rows)))

// The body at the largest scale at which it fits the room. Its lines grow longer as it shrinks.
#let fitted(body) = layout(room => {
  let at(factor) = block(width: room.width / factor, body)
  let factors = range(100, 19, step: -10).map(percent => percent / 100)
  let factor = factors.find(factor => measure(at(factor)).height * factor <= room.height)
  if factor == none { factor = factors.last() }
  place(top + left, scale(factor * 100%, origin: top + left, reflow: true, box(width: room.width / factor, height: room.height / factor, body)))
})

// The rule and its short form as one line of maths, made smaller if it is too wide.
#let typeset(step, accent) = layout(room => {
  let parts = (eval(step.maths, mode: "math").body,)
  if step.simplified != none { parts.push(text(fill: accent, eval(step.simplified.maths, mode: "math").body)) }
  let maths = box(text(size: 20pt, top-edge: "bounds", bottom-edge: "bounds", math.equation(block: true, parts.join())))
  scale(calc.min(1, room.width / measure(maths).width) * 100%, reflow: true, origin: left, maths)
})

// `given` is an array, or its place in the list of them.
#let matrix(name, given, colour: ink, tinted: false) = {
  let array = if type(given) == int { data.arrays.at(given) } else { given }
  let cells = array.cells.enumerate().map(((i, row)) => row.enumerate().map(((j, cell)) => {
    let differs = "marked" in array and array.marked.at(i).at(j)
    let written = mono(cell, fill: if differs { white } else { colour }, weight: if tinted { "bold" } else { "regular" })
    if differs { box(fill: warning, outset: 2pt, radius: 2pt, written) } else { written }
  }))
  let numbers = box(
    inset: (x: 0.55em, y: 0.45em),
    radius: 0.4em,
    fill: if tinted { colour.lighten(90%) },
    stroke: if array.shape != "()" { (x: 1.2pt + colour) },
    grid(columns: array.cells.first().len(), column-gutter: 0.9em, row-gutter: 0.5em, align: right, ..cells.flatten()),
  )
  let heading = mono(size: 0.8em)[#strong(name) #text(fill: faint, array.shape)]
  middle(grid(rows: (1em, auto, 1em), align: center + horizon, row-gutter: 2pt, heading, numbers, small(array.summary)))
}

#let equation(outcome, pieces) = par({
  outcome
  if pieces.len() > 0 { mono(" = ") }
  for piece in pieces { if type(piece) == str { mono(piece) } else { matrix(..piece) } }
})

#let note(kind, words) = if kind == "plain" { par(words) } else {
  block(width: 100%, fill: panel, stroke: (left: 4pt + warning), inset: (x: 0.8em, y: 0.5em), words)
}

// The rule as maths and as NumPy, with the learner's own lines beside it.
#let rule(step, accent) = {
  let short = step.simplified
  let maths = if step.maths != none { typeset(step, accent) }
  grid(columns: (auto, 1fr), column-gutter: 1.2em, align: horizon, pill(phases.at(step.phase), accent), maths)
  let code = mono(weight: "bold", {
    step.rule
    if short != none { linebreak() + small("which is ") + text(fill: accent, short.code) }
  })
  let source = if step.lines.len() > 0 {
    let lines = step.lines.map(((place, line)) => small(place) + h(0.8em) + mono(line, size: 0.85em))
    block(fill: panel, stroke: (left: 2pt + line-colour), inset: 0.5em, lines.join(linebreak()))
  }
  grid(columns: (auto, auto), column-gutter: 3em, align: horizon, code, source)
}

#let worked(step, accent) = {
  for (kind, words) in step.notes { if kind != "plain" { note(kind, words) } }
  let outcome = {
    if step.learner != none { matrix("your " + step.label, step.learner) + h(1.2em) }
    matrix(step.label, step.value, colour: accent, tinted: true)
  }
  if step.paths.len() == 0 { equation(outcome, step.pieces) } else {
    let addends = step.paths.map(((through, pieces, share)) => equation(matrix("through " + through, share, colour: accent), pieces))
    grid(columns: (auto, auto, 1fr), column-gutter: 0.8em, align: horizon, outcome, "is the sum of",
      block(stroke: (left: 1.5pt + faint), inset: (left: 0.7em), text(size: 0.85em, addends.join())))
  }
  for definition in step.where { par("where " + mono(definition)) }
  for (kind, words) in step.notes { if kind == "plain" { note(kind, words) } }
}

#for (index, step) in data.slides.enumerate() {
  if only != none and only != index { continue }
  let accent = rgb(step.accent)
  slide(
    rows: (205pt, auto, 1fr, auto),
    image(bytes(step.graph), format: "svg", width: 100%, height: 100%, fit: "contain"),
    grid.cell(stroke: (top: 0.7pt + line-colour), inset: (top: 8pt), rule(step, accent)),
    fitted(worked(step, accent)),
    footer(data.legend, [Step #index of #(data.slides.len() - 1)]),
  )
}

#if data.training != none {
  let frame = data.training.frames.last()
  let weights = data.training.parameters.zip(frame.weights).map((((name, shape), cells)) => {
    matrix(name, (shape: shape, cells: cells.split(";").map(row => row.split(",")), summary: ""), colour: rgb("#1747a6"))
  })
  slide(
    rows: (auto, auto, 1fr, auto),
    grid(columns: 2, column-gutter: 1em, align: horizon, pill("Training", rgb("#0b6b4f")), [After #frame.update updates]),
    charts(data.training),
    fitted({
      for (kind, words) in data.training.notes { note(kind, words) }
      par(weights.join([ ] + h(1em)))
    }),
    footer(data.training.legend, []),
  )
}
