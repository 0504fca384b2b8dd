// Names in boxes that may be too narrow for them.

const ruler = document.createElement("canvas").getContext("2d");
const LEAST_LETTERS = 4;

/** A character with its accents, or an emoji with its parts. */
const LETTER = /\p{RI}{2}|.(?:\u200d.|\p{M}|\p{Emoji_Modifier})*/gsu;

/** Arguments as short as in <3> or <float> tell instances apart at little cost. */
const NAME_PART = /operator ?[<>]+|->|<[^<>]{1,8}>|[<>]|\w+|[^<>]/gu;

/**
 * A C++ name without its templates' long arguments and its parameters.
 * @param {string} name
 */
function outline(name) {
    let [text, depth] = ["", 0];

    for (const [token] of name.matchAll(NAME_PART)) {
        if (token === "<") text += depth++ ? "" : "<…>";
        else if (token === ">" && depth > 0) depth--;
        else if (depth === 0) text += token;
    }
    return depth > 0 ? name : text.replace(/\([^()]*\)( const)?$/, "");
}

/** @type {Map<string, string[]>} */
const outlines = new Map();

/**
 * As much of a name as fits in `room` pixels, if that is enough to read. Qualified names, such as
 * C++'s and pytest's, differ at their ends; others keep both ends.
 * @param {string} name
 * @param {number} room
 * @param {string} font
 */
function fitted(name, room, font) {
    if (!ruler || room < 8) return "";
    ruler.font = font;

    /** @param {string} text */
    const fits = (text) => text.length < room && ruler.measureText(text).width <= room;

    if (fits(name)) return name;

    const qualified = name.includes("::");
    const letters = outlines.get(name) ?? (qualified ? outline(name) : name).match(LETTER) ?? [];

    outlines.set(name, letters);

    /** @param {number} count */
    const cut = (count) => {
        const head = qualified ? 0 : Math.ceil(count / 2);

        return [...letters.slice(0, head), "…", ...letters.slice(head - count)].join("");
    };

    if (fits(letters.join(""))) return letters.join("");

    let [fitting, tooMany] = [LEAST_LETTERS - 1, letters.length];

    while (tooMany - fitting > 1) {
        const count = (fitting + tooMany) >> 1;

        if (fits(cut(count))) fitting = count;
        else tooMany = count;
    }
    return fitting < LEAST_LETTERS ? "" : cut(fitting);
}
