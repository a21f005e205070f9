import { colourOf, PLAIN_COLOUR, STATE_COLOURS } from '../palette.js';

const tones = [...STATE_COLOURS].map(([state, colour]) => `[data-tone=${state}] { --tone: ${colour} }`);

export const STYLE: string = `
:root { --ink: #1c2433; --soft: #5d687c; --line: #e2e6ed; --wash: #f3f5f8; --doubt: ${colourOf('uncertain')} }
[data-tone] { --tone: ${PLAIN_COLOUR} }
[data-tone=failed], [data-tone=crashed] { --tone: #d43a3a }
${tones.join('\n')}

* { box-sizing: border-box; margin: 0; min-width: 0 }
[hidden] { display: none !important }
body { display: flex; flex-direction: column; height: 100vh; min-height: 640px; background: var(--wash);
  color: var(--ink); font: 13px/1.4 system-ui, Helvetica, Arial, sans-serif; font-variant-numeric: tabular-nums }
button { padding: 0; border: 0; background: none; color: inherit; font: inherit; text-align: left; cursor: pointer }
:focus-visible { outline: 2px solid ${colourOf('active')}; outline-offset: -2px }
b { font-weight: 600 }

header { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 8px; padding: 10px 18px; background: var(--ink); color: white }
h1 { display: flex; gap: 6px; margin-right: 20px; font-size: 16px; font-weight: 400 }
header span { color: #b4bdcd }
.total { display: flex; align-items: baseline; gap: 6px; padding: 2px 10px; border-radius: 6px }
.total b { font-size: 16px }
[data-total=uncertain]:not([data-value="0"]) { background: var(--doubt) }
[data-total=cancelling]:not([data-value="0"]) { background: ${colourOf('cancelling')} }
:is([data-total=uncertain], [data-total=cancelling]):not([data-value="0"]) span { color: white }
.status { margin: 0 8px 0 auto; --tone: #45d483 }
[data-connection=paused] { --tone: #f0b429 }
[data-connection=disconnected] { --tone: #ff6b6b }
header .toggle { width: 72px; justify-content: center; border: 1px solid #4b5568; color: white }
.status::before, .legend span::before, .step b::before { content: ''; display: inline-block; width: 8px; height: 8px;
  margin-right: 6px; border-radius: 50%; background: var(--tone) }

main { flex: 1; display: grid; grid-template: minmax(0, 4fr) minmax(0, 5fr) / minmax(0, 1fr) 330px; gap: 10px; min-height: 0; padding: 10px }
main[data-enlarged] { grid-template-rows: minmax(0, 2fr) minmax(0, 1fr) }
main[data-enlarged] > :first-child { grid-column: 1 / -1 }
main[data-enlarged] #pools { display: none }
.panel { display: flex; flex-direction: column; overflow: hidden; border: 1px solid var(--line); border-radius: 8px; background: white }
.bar { flex: none; display: flex; flex-wrap: wrap; align-items: center; gap: 4px 14px; min-height: 42px; padding: 6px 14px; border-bottom: 1px solid var(--line) }
h2 { font-size: 13px; font-weight: 600 }
h3 { margin: 14px 0 4px; color: var(--soft); font-size: 11px; letter-spacing: .05em; text-transform: uppercase }
.scroll { flex: 1; overflow: auto }
.padded { padding: 10px 14px }
.hint { margin-left: auto; color: var(--soft); font-size: 12px; white-space: nowrap }
.empty { padding: 24px 14px; color: var(--soft); text-align: center }
.figure { color: var(--soft); text-align: right; white-space: nowrap }
.toggles { display: flex; flex-wrap: wrap; padding: 2px; border-radius: 7px; background: var(--wash) }
.toggle { display: flex; align-items: center; gap: 5px; padding: 3px 10px; border-radius: 5px; color: var(--soft) }
.toggle[aria-pressed=true] { background: white; color: var(--ink); box-shadow: 0 1px 2px #1c243333 }
.tally { min-width: 20px; padding: 0 5px; border-radius: 8px; background: ${colourOf('active')}; color: white; font-size: 11px; text-align: center }
.tally[data-value="0"] { background: var(--line); color: var(--soft) }
.chip { --tint: color-mix(in srgb, var(--tone) 13%, white); justify-self: start; max-width: 100%; padding: 0 7px; border-radius: 9px;
  background: var(--tint); color: color-mix(in srgb, var(--tone) 75%, black); font-size: 11px; line-height: 17px }
.chip[data-tone=uncertain] { background: var(--doubt); color: white; font-weight: 600 }
.chip, .label span, .title b, .entry span, .step span { overflow: hidden; text-overflow: ellipsis; white-space: nowrap }

figure { flex: 1; display: flex; min-height: 0; padding: 4px; overflow: auto }
figure svg { flex: none; width: auto; height: auto; max-width: 100%; max-height: 100%; margin: auto }
figure [data-visited] path { stroke-width: 3 }
figure [data-visited] text { font-weight: bold }

.pool { padding: 7px 14px 8px; border-bottom: 1px solid var(--wash) }
.title { display: flex; gap: 8px }
.title .hint { flex: none }
.meter { display: grid; grid-template-columns: 38px 1fr 70px; align-items: center; gap: 6px; color: var(--soft); font-size: 12px }
.cells { display: flex; gap: 2px }
.cell { flex: 1; display: flex; height: 8px; overflow: hidden; border-radius: 2px; background: var(--line) }
.taken { min-width: 3px; background: var(--tone) }

.legend { display: flex; gap: 12px; margin-left: auto; color: var(--soft); font-size: 12px }
.tree { padding: 2px 0; border-bottom: 1px solid var(--line) }
.row { display: grid; grid-template-columns: 56px minmax(120px, 230px) minmax(80px, 1fr) 58px 124px; align-items: center; gap: 12px;
  width: 100%; height: 22px; padding: 0 14px }
.heading { flex: none; height: 26px; border-bottom: 1px solid var(--line); color: var(--soft); font-size: 11px }
.heading, #timeline .scroll { overflow-y: auto; scrollbar-gutter: stable }
.ticks { display: flex; justify-content: space-between; white-space: nowrap }
button.row:hover { background: var(--wash) }
button.row[data-state=cancelling] { box-shadow: inset 3px 0 ${colourOf('cancelling')} }
button.row[data-doubt=true] { background: color-mix(in srgb, var(--doubt) 8%, white); box-shadow: inset 3px 0 var(--doubt) }
button.row[aria-pressed=true] { background: #e3ecfd }
.time { color: var(--soft); font-size: 12px }
.label { display: flex; gap: 6px; align-items: center; height: 100% }
.label::before { content: ''; flex: none; width: calc(var(--depth) * 14px); height: 100%; margin-right: -6px;
  background: repeating-linear-gradient(90deg, transparent 0 3px, #cfd5e0 3px 4px, transparent 4px 14px) }
.label b { flex: none }
.label span { color: var(--soft) }
.track { position: relative; height: 100%; background: linear-gradient(90deg, var(--wash) 1px, transparent 0) 0 0 / 25% }
.track i { position: absolute; top: 6px; height: 10px; min-width: 1px; background: var(--tone) }
.track .end { width: 3px }
.track .end[data-tone=uncertain] { width: 10px; margin-left: -4px; outline: 1px solid white; rotate: 45deg }

#details .chip { margin-left: auto }
.doubt { margin-bottom: 10px; padding: 6px 10px; border-left: 3px solid var(--doubt); background: color-mix(in srgb, var(--doubt) 8%, white) }
dl { display: grid; grid-template-columns: 78px 1fr; gap: 1px 8px }
dt, .step span { color: var(--soft) }
dd { overflow-wrap: anywhere }
[data-fact=error] { color: #b42323; font-weight: 600 }
.step, .entry { display: grid; grid-template-columns: 104px 1fr 60px; gap: 6px; padding: 2px 0; font-size: 12px }
.entry { grid-template-columns: 1fr auto auto auto; border-top: 1px solid var(--wash) }
dl + .entry { margin-top: 6px }
[data-entry=unknown], [data-entry=unknown] .figure, [data-fact=unknown] { color: var(--doubt) }

@media (max-width: 1360px) {
  .legend, #tabs .hint, #tabs h2, .ticks span:nth-child(even) { display: none }
  #tabs { justify-content: space-between; gap: 4px }
  .toggle { padding: 3px 6px }
  .row { grid-template-columns: 56px minmax(120px, 200px) minmax(80px, 1fr) 52px 104px; gap: 8px }
}
@media (max-width: 900px) {
  body { height: auto }
  main { grid-template: 320px auto 480px auto / minmax(0, 1fr) }
  .row { grid-template-columns: 56px 2fr 2fr 52px 96px; gap: 6px }
}
`;
