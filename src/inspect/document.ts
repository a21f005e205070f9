import { createHash } from 'node:crypto';
import { DRAWINGS } from './drawings.generated.js';
import { connect } from './page/browser.js';
import { showCharts } from './page/charts.js';
import { detailsView } from './page/details.js';
import { createKit } from './page/kit.js';
import { runPage } from './page/main.js';
import { poolsView } from './page/pools.js';
import { STYLE } from './page/style.js';
import { timelineView } from './page/timeline.js';

/*
 * The page's script is the compiled text of these functions, so it is the same from source, from the package
 * and from a host's bundle, with no file to find. Each may use its arguments and the browser's globals, but
 * nothing else from its module.
 */
const PARTS = { connect, createKit, detailsView, poolsView, showCharts, timelineView };

export type Parts = typeof PARTS;

/** The order of the tabs: outer actors first. */
const TAB_ORDER = ['run', 'attempt', 'call', 'request', 'stream', 'tool', 'breaker', 'registry'];

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** The whole page, and a Content-Security-Policy that allows nothing else. */
export function buildDocument(): { html: string; policy: string } {
  const charts = [...new Set([...TAB_ORDER, ...Object.keys(DRAWINGS)])];
  const parts = Object.entries(PARTS).map(([name, part]) => `${name}: ${part.toString()}`);
  // esbuild, and so tsx, wraps inner functions in calls of `__name`.
  const script = `const __name = (named) => named;
(${runPage.toString()})({ ${parts.join(',\n')} }, ${JSON.stringify(charts)});`;

  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sluice inspector</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
<header id="header"></header>
<main>
<section class="panel" aria-label="Charts"><div class="bar" id="tabs"></div>
${charts.map((chart) => `<figure data-drawing="${chart}" hidden>${DRAWINGS[chart]}</figure>`).join('\n')}
</section>
<section class="panel" aria-label="Pools" id="pools"></section>
<section class="panel" aria-label="Timeline" id="timeline"></section>
<section class="panel" aria-label="Details" id="details"></section>
</main>
<script type="module">${script}</script>
</html>`;

  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(STYLE)}`,
    "connect-src 'self'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
  return { html, policy };
}
