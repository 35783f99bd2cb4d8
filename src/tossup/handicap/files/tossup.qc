// Adaptive handicaps for {{ "QuakeWorld" if quakeworld else "Quake" }}, written by `tossup handicap quakec`. MIT licence.
//
// Add these lines to your mod:
//
{% for hook in hooks %}
//   {{ hook }}
{% endfor %}
//
// Two cvars override what is compiled in, on engines that can make them with `set`:
//
//   tossup_rule     1 is steady, and 2 is zscore
//   tossup_factor   1 turns the handicap off

float TOSSUP_RULE = {{ rule }};

float TOSSUP_STEADY_FACTOR = {{ steady.factor | number }};
float TOSSUP_STEADY_STEP = {{ step | number }};
float TOSSUP_STEADY_DEAD_ZONE = {{ steady.dead_zone | number }};
float TOSSUP_STEADY_CAP = {{ steady.cap | number }};

float TOSSUP_ZSCORE_FACTOR = {{ zscore.factor | number }};
float TOSSUP_ZSCORE_DEAD_ZONE = {{ zscore.dead_zone | number }};
float TOSSUP_ZSCORE_CAP = {{ zscore.cap | number }};

float TOSSUP_RETURN_S = 60;
float TOSSUP_LN_2 = 0.69314718;
string TOSSUP_MARK = "{{ mark }}";

// A player's entity outlives the player, so its classname does not say who is here.
.float tossup_here;
.float tossup_standing;  // half of kills less deaths, in fights
.float tossup_kills, tossup_deaths, tossup_joined;

float tossup_finished, tossup_left_standing, tossup_return_by;

// The mod's own dprint takes one string, and some engines put each print on a line of its own.
void(string a, string b, string c, string d) tossup_print = #25;

float(float v) Tossup_Root =
{
	local float root, i;

	root = v + 1;
	i = 0;
	while (i < 24)
	{
		root = (root + v / root) / 2;
		i = i + 1;
	}
	return root;
};

// For x of 1 or more.
float(float x) Tossup_Log =
{
	local float sum, power, square, i;

	sum = 0;
	while (x > 1.5)
	{
		x = x / 2;
		sum = sum + TOSSUP_LN_2;
	}
	power = (x - 1) / (x + 1);
	square = power * power;
	i = 1;
	while (i < 14)
	{
		sum = sum + 2 * power / i;
		power = power * square;
		i = i + 2;
	}
	return sum;
};

// For y of 0 or more.
float(float y) Tossup_Exp =
{
	local float sum, term, i;

	term = 1;
	while (y > 0.35)
	{
		y = y - TOSSUP_LN_2;
		term = term * 2;
	}
	sum = term;
	i = 1;
	while (i < 9)
	{
		term = term * y / i;
		sum = sum + term;
		i = i + 1;
	}
	return sum;
};

// Start from world, and end at it.
entity(entity player) Tossup_Next =
{
	player = find(player, classname, "player");
	while (player)
	{
		if (player.tossup_here)
			return player;
		player = find(player, classname, "player");
	}
	return world;
};

float(entity one, entity peer) Tossup_Teammates =
{
{% if quakeworld %}
	local string side;

	if (!cvar("teamplay"))
		return 0;
	side = infokey(one, "team");
	if (side == "")
		return 0;
	return side == infokey(peer, "team");
{% else %}
	return cvar("teamplay") != 0 && one.team > 0 && one.team == peer.team;
{% endif %}
};

float(entity attacker, entity victim) Tossup_Opponents =
{
	if (attacker == victim || !attacker.tossup_here || !victim.tossup_here)
		return 0;
	return !Tossup_Teammates(attacker, victim);
};

// The population standard deviation of the frags. Mods change frags in many places, so it is
// worked out afresh.
float(float about) Tossup_Spread =
{
	local entity player;
	local float players, sum, squares, off;

	players = 0;
	sum = 0;
	squares = 0;
	player = Tossup_Next(world);
	while (player)
	{
		off = player.frags - about;
		players = players + 1;
		sum = sum + off;
		squares = squares + off * off;
		player = Tossup_Next(player);
	}
	return Tossup_Root(players * squares - sum * sum) / players;
};

float(float gap, float usual_factor, float dead_zone, float cap) Tossup_Curve =
{
	local float factor, growth, most, amount;

	factor = cvar("tossup_factor");
	if (factor < 1)  // an unset cvar reads 0
		factor = usual_factor;
	if (factor > 100)
		factor = 100;
	amount = gap;
	if (gap < 0)
		amount = 0 - gap;
	if (amount <= dead_zone)
		return 1;
	growth = (amount - dead_zone) * Tossup_Log(factor);
	most = Tossup_Log(cap);
	if (growth > most)
		growth = most;
	amount = Tossup_Exp(growth);
	if (gap < 0)
		return 1 / amount;
	return amount;
};

// What to multiply damage by. It is 1 for oneself, a teammate, a trap and the world.
float(entity attacker, entity victim) Tossup_Scale =
{
	local float rule, gap, spread;

	if (!Tossup_Opponents(attacker, victim))
		return 1;
	rule = cvar("tossup_rule");
	if (!rule)
		rule = TOSSUP_RULE;
	if (rule != 2)
	{
		gap = (victim.tossup_standing - attacker.tossup_standing) / TOSSUP_STEADY_STEP;
		return Tossup_Curve(gap, TOSSUP_STEADY_FACTOR, TOSSUP_STEADY_DEAD_ZONE, TOSSUP_STEADY_CAP);
	}
	if (victim.frags == attacker.frags)
		return 1;
	spread = Tossup_Spread(attacker.frags);
	gap = (victim.frags - attacker.frags) / spread;
	return Tossup_Curve(gap, TOSSUP_ZSCORE_FACTOR, TOSSUP_ZSCORE_DEAD_ZONE, TOSSUP_ZSCORE_CAP);
};

void(entity attacker, entity victim) Tossup_Kill =
{
	if (!victim.tossup_here)
		return;
	victim.tossup_deaths = victim.tossup_deaths + 1;
	if (attacker.classname == "teledeath")
		attacker = attacker.owner;
	if (!Tossup_Opponents(attacker, victim))
		return;
	attacker.tossup_kills = attacker.tossup_kills + 1;
	attacker.tossup_standing = attacker.tossup_standing + 0.5;
	victim.tossup_standing = victim.tossup_standing - 0.5;
};

// A newcomer starts level with the average. QuakeC cannot keep a name, so whoever is the first to
// join soon after somebody left is taken to have reconnected.
void(entity player) Tossup_Join =
{
	local entity peer;
	local float players, sum;

	player.tossup_here = 0;
	players = 0;
	sum = 0;
	peer = Tossup_Next(world);
	while (peer)
	{
		players = players + 1;
		sum = sum + peer.tossup_standing;
		peer = Tossup_Next(peer);
	}
	if (players)
		sum = sum / players;
	if (time < tossup_return_by)
		sum = tossup_left_standing;
	tossup_return_by = 0;
	player.tossup_standing = sum;
	player.tossup_kills = 0;
	player.tossup_deaths = 0;
	player.tossup_joined = time;
	player.tossup_here = 1;
};

void(entity player) Tossup_Leave =
{
	if (!player.tossup_here)
		return;
	player.tossup_here = 0;
	tossup_left_standing = player.tossup_standing;
	tossup_return_by = time + TOSSUP_RETURN_S;
};

// The first compiler cannot take a call among another call's later arguments.
void(string key, float number) Tossup_Report =
{
	local string text;

	text = ftos(floor(number));
	tossup_print(TOSSUP_MARK, key, text, "\n");
};

// Prints the final scores on the console, for `tossup quake import`.
void() Tossup_Finish =
{
	local entity player;
	local float quiet;
{% if quakeworld %}
	local string side;
{% endif %}

	if (tossup_finished)
		return;
	tossup_finished = 1;
	quiet = !cvar("developer");
	ftos(0);  // DarkPlaces has something to say about the first one
	if (quiet)
		cvar_set("developer", "1");
	tossup_print(TOSSUP_MARK, "map ", mapname, "\n");
	player = Tossup_Next(world);
	while (player)
	{
		tossup_print(TOSSUP_MARK, "player ", player.netname, "\n");
		Tossup_Report("frags ", player.frags);
		Tossup_Report("kills ", player.tossup_kills);
		Tossup_Report("deaths ", player.tossup_deaths);
		Tossup_Report("played ", time - player.tossup_joined);
		if (cvar("teamplay"))
{% if quakeworld %}
		{
			side = infokey(player, "team");
			tossup_print(TOSSUP_MARK, "team ", side, "\n");
		}
{% else %}
			Tossup_Report("team ", player.team);
{% endif %}
		player = Tossup_Next(player);
	}
	Tossup_Report("end ", time);
	if (quiet)
		cvar_set("developer", "0");
};
