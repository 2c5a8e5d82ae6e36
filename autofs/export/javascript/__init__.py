"""The code of a JavaScript export: `runtime.js`, specialized to one model and minified."""
